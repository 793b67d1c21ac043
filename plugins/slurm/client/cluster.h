/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A running cluster's settings, partitions and reservations. Call pg_controller_connect first. */
#ifndef PG_SLURM_CLIENT_CLUSTER_H
#define PG_SLURM_CLIENT_CLUSTER_H

#include <stdint.h>

#include "base/error.h"
#include "base/list.h"
#include "base/units.h"

struct pg_cluster_settings {
    const char *cluster, *release;
    pg_unix_time started; /* when slurmctld did */
    uint32_t slurm_user_id, max_job_count;
    uint32_t slurmd_timeout_s, kill_wait_s, unkillable_timeout_s;
    uint32_t epilog_timeout_s; /* 0 if there is no limit */
    bool has_our_plugin;       /* in JobSubmitPlugins */
    bool our_plugin_is_first;
    bool has_epilog, has_topology;
    bool topology_takes_dynamic_nodes;             /* never before Slurm 23.02 */
    bool hides_powered_down_nodes;                 /* Slurm 22.05 does, without PrivateData=cloud */
    bool keeps_partitions, keeps_partition_states; /* across a reconfigure */
    bool trusts_us;                                /* this process is root's or SlurmUser's */
    bool hides_jobs, hides_layout; /* from this process; the layout is all but the jobs */
};

struct pg_partition {
    const char *name, *nodes;
    const char *state;            /* UP, DOWN, DRAIN or INACTIVE */
    const char *configured_state; /* NULL if slurm.conf lacks the partition, or cannot be read */
};
typedef PG_LIST(struct pg_partition) pg_partitions;

struct pg_reservation {
    const char *name, *nodes;
    pg_unix_time start, end;
    bool maint, overlap; /* its flags */
    bool repeats;
};
typedef PG_LIST(struct pg_reservation) pg_reservations;

bool pg_cluster_settings_load(struct pg_pool *pool, struct pg_cluster_settings *settings,
                              struct pg_error *error);
bool pg_partitions_load(struct pg_pool *pool, pg_partitions *partitions, struct pg_error *error);
bool pg_reservations_load(struct pg_pool *pool, pg_reservations *reservations,
                          struct pg_error *error);

/* A partition whose state, set by hand, a reconfigure would undo; or NULL. */
const struct pg_partition *pg_partition_at_risk(const struct pg_cluster_settings *settings,
                                                pg_partitions partitions);

#endif
