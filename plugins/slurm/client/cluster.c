/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/cluster.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "slurm/client/controller.h"
#include "slurm/client/slurm_conf.h"

#define SINCE(major, minor) (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(major, minor, 0))

static bool has_topology(struct pg_pool *pool, const slurm_conf_t *config)
{
    const char *plugin = pg_after(config->topology_plugin, "topology/");
    if (plugin && !pg_equal(plugin, "none") && !pg_equal(plugin, "default") &&
        !pg_equal(plugin, "flat"))
        return true;
    if (!SINCE(25, 5))
        return false;
    /* This file takes the place of TopologyPlugin. */
    const char *folder = pg_path_folder(pool, pg_slurm_conf_path());
    return access(pg_path_join(pool, folder, "topology.yaml"), F_OK) == 0;
}

static uint32_t epilog_timeout(const slurm_conf_t *config)
{
#if SINCE(25, 5)
    uint16_t timeout = config->epilog_timeout;
#else
    uint16_t timeout = config->prolog_epilog_timeout;
#endif
    return timeout >= NO_VAL16 ? 0 : timeout;
}

static bool hides_powered_down_nodes(const slurm_conf_t *config)
{
#ifdef PRIVATE_CLOUD_NODES
    return config->suspend_program && !(config->private_data & PRIVATE_CLOUD_NODES);
#else
    (void)config;
    return false;
#endif
}

bool pg_cluster_settings_load(struct pg_pool *pool, struct pg_cluster_settings *settings,
                              struct pg_error *error)
{
    slurm_conf_t *config = pg_controller_config(pool, error);
    if (!config)
        return false;
    bool trusted = pg_controller_trusts_us(config);
    uint32_t hidden = trusted ? 0 : config->private_data;
    *settings = (struct pg_cluster_settings){
        .cluster = pg_copy(pool, config->cluster_name),
        .release = pg_copy(pool, config->version),
        .started = config->boot_time,
        .slurm_user_id = config->slurm_user_id,
        .max_job_count = config->max_job_cnt,
        .slurmd_timeout_s = config->slurmd_timeout,
        .kill_wait_s = config->kill_wait,
        .unkillable_timeout_s = config->unkillable_timeout,
        .epilog_timeout_s = epilog_timeout(config),
        .has_our_plugin =
            config->job_submit_plugins && strstr(config->job_submit_plugins, "pilotguard"),
        .our_plugin_is_first = pg_after(config->job_submit_plugins, "pilotguard") ||
                               pg_after(config->job_submit_plugins, "job_submit/pilotguard"),
        .has_epilog = config->epilog || config->epilog_slurmctld,
        .has_topology = has_topology(pool, config),
        .topology_takes_dynamic_nodes = SINCE(23, 2),
        .hides_powered_down_nodes = hides_powered_down_nodes(config),
        .keeps_partitions = config->reconfig_flags & RECONFIG_KEEP_PART_INFO,
        .keeps_partition_states = config->reconfig_flags & RECONFIG_KEEP_PART_STAT,
        .trusts_us = trusted,
        .hides_jobs = hidden & PRIVATE_DATA_JOBS,
        .hides_layout =
            hidden & (PRIVATE_DATA_NODES | PRIVATE_DATA_PARTITIONS | PRIVATE_DATA_RESERVATIONS),
    };
    pg_controller_config_free(config);
    return true;
}

bool pg_partitions_load(struct pg_pool *pool, pg_partitions *partitions, struct pg_error *error)
{
    static const char *const states[] = {[PARTITION_INACTIVE] = "INACTIVE",
                                         [PARTITION_DOWN] = "DOWN",
                                         [PARTITION_DRAIN] = "DRAIN",
                                         [PARTITION_UP] = "UP"};
    pg_slurm_conf conf;
    pg_pairs configured = {0};
    if (pg_slurm_conf_read(pool, pg_slurm_conf_path(), &conf, &(struct pg_error){0}))
        configured = pg_slurm_conf_partitions(pool, conf);

    partition_info_msg_t *answer;
    if (slurm_load_partitions(0, &answer, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return pg_controller_fail(pool, error, "load the partitions");
    *partitions = (pg_partitions){0};
    for (uint32_t i = 0; i < answer->record_count; i++) {
        const partition_info_t *info = &answer->partition_array[i];
        PG_PUSH(pool, partitions,
                (struct pg_partition){.name = pg_copy(pool, info->name),
                                      .nodes = pg_copy(pool, info->nodes),
                                      .state = states[info->state_up & PARTITION_UP],
                                      .configured_state = pg_pairs_get(configured, info->name)});
    }
    slurm_free_partition_info_msg(answer);
    return true;
}

bool pg_reservations_load(struct pg_pool *pool, pg_reservations *reservations,
                          struct pg_error *error)
{
    const uint64_t repeating = RESERVE_FLAG_HOURLY | RESERVE_FLAG_DAILY | RESERVE_FLAG_WEEKDAY |
                               RESERVE_FLAG_WEEKEND | RESERVE_FLAG_WEEKLY;
    reserve_info_msg_t *answer;
    if (slurm_load_reservations(0, &answer) != SLURM_SUCCESS)
        return pg_controller_fail(pool, error, "load the reservations");
    *reservations = (pg_reservations){0};
    for (uint32_t i = 0; i < answer->record_count; i++) {
        const reserve_info_t *info = &answer->reservation_array[i];
        PG_PUSH(pool, reservations,
                (struct pg_reservation){.name = pg_copy(pool, info->name),
                                        .nodes = pg_copy(pool, info->node_list),
                                        .start = info->start_time,
                                        .end = info->end_time,
                                        .maint = info->flags & RESERVE_FLAG_MAINT,
                                        .overlap = info->flags & RESERVE_FLAG_OVERLAP,
                                        .repeats = info->flags & repeating});
    }
    slurm_free_reservation_info_msg(answer);
    return true;
}

const struct pg_partition *pg_partition_at_risk(const struct pg_cluster_settings *settings,
                                                pg_partitions partitions)
{
    if (settings->keeps_partitions)
        return NULL;
    PG_EACH (partition, partitions) {
        const char *configured = partition->configured_state;
        if (!configured ||
            (!settings->keeps_partition_states && strcasecmp(configured, partition->state) != 0))
            return partition;
    }
    return NULL;
}
