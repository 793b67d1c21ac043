/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/node_rpc.h"

#include <errno.h>
#include <slurm/slurm_errno.h>
#include <slurm/slurm_version.h>
#include <unistd.h>

#include "base/text.h"
#include "core/decide.h"
#include "slurm/compat.h"

/* The limit that the backfill scheduler gives a job that has none, when it starts that job. */
#define YEAR_MINUTES (365 * 24 * 60)

static void describe(struct pg_pool *pool, const slurm_job_info_t *info, pg_pairs *record)
{
    const struct pg_pair texts[] = {
        {"account", info->account},       {"admin_comment", info->admin_comment},
        {"comment", info->comment},       {"features", info->features},
        {"licenses", info->licenses},     {"name", info->name},
        {"partition", info->partition},   {"qos", info->qos},
        {"reservation", info->resv_name}, {"std_err", info->std_err},
        {"std_out", info->std_out},       {"tres_per_node", info->tres_per_node},
        {"std_in", info->std_in},         {"wckey", info->wckey},
        {"work_dir", info->work_dir},
    };
    for (size_t i = 0; i < PG_COUNT(texts); i++)
        pg_pairs_add(pool, record, texts[i].key, pg_copy(pool, texts[i].value));
    pg_pairs_add_number(pool, record, "cpus_per_task", info->cpus_per_task);
    pg_pairs_add_number(pool, record, "min_cpus", info->num_cpus);
    pg_pairs_add_number(pool, record, "min_nodes", info->num_nodes);
    pg_pairs_add_number(pool, record, "num_tasks", info->num_tasks);
    pg_pairs_add_number(pool, record, "requeue", info->requeue);
    pg_pairs_add_number(pool, record, "time_limit", info->time_limit);

    uint32_t state = info->job_state & JOB_STATE_BASE;
    pg_pairs_add_number(pool, record, PG_JOB_OWNER, info->user_id);
    pg_pairs_add_number(pool, record, PG_JOB_IS_PENDING, state == JOB_PENDING);
    pg_pairs_add_number(pool, record, PG_JOB_HAS_ENDED, state > JOB_SUSPENDED);
    pg_pairs_add_number(pool, record, PG_JOB_WAS_KILLED,
                        state == JOB_CANCELLED || state == JOB_PREEMPTED || state == JOB_TIMEOUT ||
                            state == JOB_DEADLINE || state == JOB_NODE_FAIL || info->preempt_time);
    if (info->array_job_id)
        pg_pairs_add(pool, record, PG_JOB_ARRAY_TASK,
                     pg_format(pool, "%u_%u", info->array_job_id, info->array_task_id));
    pg_pairs_add_number(pool, record, PG_JOB_IS_QUEUED,
                        state <= JOB_SUSPENDED || info->job_state & JOB_COMPLETING);
    pg_pairs_add_number(pool, record, PG_JOB_IS_SUSPENDED, state == JOB_SUSPENDED);
    pg_pairs_add_number(pool, record, PG_JOB_SUSPEND_TIME, info->suspend_time);
    pg_pairs_add_number(pool, record, PG_JOB_SUBMIT_TIME, info->submit_time);
    pg_pairs_add_number(pool, record, PG_JOB_RESTARTS, info->restart_cnt);
    pg_pairs_add_number(pool, record, PG_JOB_IS_BATCH, info->batch_flag != 0);
    if (info->time_limit != INFINITE && info->time_limit != NO_VAL &&
        info->time_limit != YEAR_MINUTES)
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
    if (record->count)
        pg_pairs_add_number(pool, record, PG_JOB_READ_AT, jobs->last_update);
    slurm_free_job_info_msg(jobs);
    return true;
}

static job_desc_msg_t carrying(pg_strings report)
{
    job_desc_msg_t request;
    slurm_init_job_desc_msg(&request);
    request.spank_job_env = (char **)report.items;
    request.spank_job_env_size = (uint32_t)report.count;
    return request;
}

static int code_of(int result)
{
    if (result == SLURM_SUCCESS)
        return 0;
    return errno ? errno : SLURM_ERROR;
}

int pg_node_rpc_update(struct pg_pool *pool, uint32_t job_id, const char *admin_comment,
                       pg_strings report)
{
    job_desc_msg_t update = carrying(report);
    /* As a number, the id names one record; as job_id_str it would name all the parts. */
    PG_DESCRIPTOR_JOB_ID(&update) = job_id;
    update.admin_comment = pg_copy(pool, admin_comment);
    return code_of(slurm_update_job(&update));
}

int pg_node_rpc_trial(struct pg_pool *pool, pg_strings report)
{
    job_desc_msg_t trial = carrying(report);
    trial.name = pg_copy(pool, PG_PROBE_NAME);
    trial.work_dir = pg_copy(pool, "/");
    trial.user_id = geteuid();
    trial.group_id = getegid();
    trial.time_limit = 1;
    will_run_response_msg_t *answer = NULL; /* none comes from our plugin, and the fork soon ends */
    return code_of(slurm_job_will_run2(&trial, &answer));
}

enum pg_rpc_failure pg_node_rpc_failure(int code)
{
    switch (code) {
    case ESLURM_JOB_FINISHED:
        return PG_RPC_JOB_ENDED;
    case ESLURM_INVALID_JOB_ID:
    case ESLURM_CANNOT_MODIFY_CRON_JOB:
        return PG_RPC_NO_UPDATE;
#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(24, 11, 0)
    case ESLURM_JOB_SETTING_DB_INX:
        return PG_RPC_NOT_YET;
#endif
    case ESLURM_IN_STANDBY_MODE:
    case ESLURM_IN_STANDBY_USE_BACKUP:
    case EAGAIN:
    case ECONNREFUSED:
    case ECONNRESET:
    case EHOSTUNREACH:
    case ENETUNREACH:
    case ENOTCONN:
    case EPIPE:
    case ETIMEDOUT:
        return PG_RPC_SILENT;
    default:
        break;
    }
    /* Slurm numbers the errors of communication from 1000, sockets from 5000, credentials from
     * 6000. */
    return code / 1000 == 1 || code / 1000 == 5 || code / 1000 == 6 ? PG_RPC_SILENT
                                                                    : PG_RPC_REFUSED;
}

const char *pg_node_rpc_error(int code)
{
    return slurm_strerror(code);
}
