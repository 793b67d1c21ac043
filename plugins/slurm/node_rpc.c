/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/node_rpc.h"

#include <errno.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurm_version.h>

#include "base/text.h"
#include "core/job.h"
#include "slurm/compat.h"

static void describe(struct pg_pool *pool, const slurm_job_info_t *info, pg_pairs *record)
{
    const struct pg_pair texts[] = {
        {"account", info->account},       {"admin_comment", info->admin_comment},
        {"comment", info->comment},       {"features", info->features},
        {"licenses", info->licenses},     {"name", info->name},
        {"partition", info->partition},   {"qos", info->qos},
        {"reservation", info->resv_name}, {"std_err", info->std_err},
        {"std_out", info->std_out},       {"tres_per_node", info->tres_per_node},
        {"wckey", info->wckey},           {"work_dir", info->work_dir},
    };
    for (size_t i = 0; i < PG_COUNT(texts); i++)
        pg_pairs_add(pool, record, texts[i].key, pg_copy(pool, texts[i].value));
    pg_pairs_add_number(pool, record, "cpus_per_task", info->cpus_per_task);
    pg_pairs_add_number(pool, record, "min_cpus", info->num_cpus);
    pg_pairs_add_number(pool, record, "min_nodes", info->num_nodes);
    pg_pairs_add_number(pool, record, "num_tasks", info->num_tasks);
    pg_pairs_add_number(pool, record, "requeue", info->requeue);
    pg_pairs_add_number(pool, record, "time_limit", info->time_limit);

    bool has_ended =
        (info->job_state & JOB_STATE_BASE) > JOB_SUSPENDED && !(info->job_state & JOB_COMPLETING);
    pg_pairs_add_number(pool, record, PG_JOB_IS_QUEUED, !has_ended);
    pg_pairs_add_number(pool, record, PG_JOB_RESTARTS, info->restart_cnt);
    pg_pairs_add_number(pool, record, PG_JOB_IS_BATCH, info->batch_flag != 0);
    if (info->time_limit != INFINITE && info->time_limit != NO_VAL)
        pg_pairs_add_number(pool, record, PG_JOB_END_TIME, info->end_time);
}

bool pg_node_rpc_load(struct pg_pool *pool, uint32_t job_id, pg_pairs *record,
                      struct pg_error *error)
{
    job_info_msg_t *jobs = NULL;
    if (slurm_load_job(&jobs, PG_JOB_TO_LOAD(job_id), SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return errno == ESLURM_INVALID_JOB_ID || pg_fail(pool, error, "%s", slurm_strerror(errno));
    /* The id of an array or a heterogeneous job brings the records of all its parts. */
    for (uint32_t i = 0; i < jobs->record_count; i++)
        if (jobs->job_array[i].job_id == job_id)
            describe(pool, &jobs->job_array[i], record);
    slurm_free_job_info_msg(jobs);
    return true;
}

bool pg_node_rpc_write(struct pg_pool *pool, uint32_t job_id, const char *admin_comment,
                       pg_strings note, struct pg_error *error)
{
    job_desc_msg_t update;
    slurm_init_job_desc_msg(&update);
    /* As a number, the id names one record; as job_id_str it would name all the parts. */
    PG_DESCRIPTOR_JOB_ID(&update) = job_id;
    update.admin_comment = pg_copy(pool, admin_comment);
    update.spank_job_env = (char **)note.items;
    update.spank_job_env_size = (uint32_t)note.count;
    if (slurm_update_job(&update) == SLURM_SUCCESS)
        return true;
    int number = errno;
    pg_fail(pool, error, "%s", slurm_strerror(number));
    error->number = number == ESLURM_JOB_FINISHED ? ECANCELED : 0;
    return false;
}
