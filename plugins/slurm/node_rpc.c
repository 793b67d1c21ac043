/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/node_rpc.h"

#include <errno.h>
#include <slurm/slurm_errno.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "core/decide.h"
#include "launch/answer_code.h"
#include "slurm/compat.h"
#include "slurm/job_update.h"
#include "slurm/release.h"

/* The limit that the backfill scheduler gives a job that has none, when it starts that job. */
#define YEAR_MINUTES (365 * 24 * 60)

static pg_pairs fields_of(struct pg_pool *pool, const slurm_job_info_t *job)
{
    const struct pg_pair texts[] = {
        {"account", job->account},       {"admin_comment", job->admin_comment},
        {"comment", job->comment},       {"features", job->features},
        {"licenses", job->licenses},     {"name", job->name},
        {"partition", job->partition},   {"qos", job->qos},
        {"reservation", job->resv_name}, {"std_err", job->std_err},
        {"std_out", job->std_out},       {"tres_per_node", job->tres_per_node},
        {"std_in", job->std_in},         {"wckey", job->wckey},
        {"work_dir", job->work_dir},
    };
    pg_pairs fields = {0};
    for (size_t i = 0; i < PG_COUNT(texts); i++)
        pg_pairs_add(pool, &fields, texts[i].key, pg_copy(pool, texts[i].value));
    pg_pairs_add_number(pool, &fields, "cpus_per_task", job->cpus_per_task);
    pg_pairs_add_number(pool, &fields, "min_cpus", job->num_cpus);
    pg_pairs_add_number(pool, &fields, "min_nodes", job->num_nodes);
    pg_pairs_add_number(pool, &fields, "num_tasks", job->num_tasks);
    pg_pairs_add_number(pool, &fields, "requeue", job->requeue);
    pg_pairs_add_number(pool, &fields, "time_limit", job->time_limit);
    return fields;
}

static struct pg_job_info describe(struct pg_pool *pool, const slurm_job_info_t *job,
                                   time_t read_at)
{
    uint32_t state = job->job_state & JOB_STATE_BASE;
    bool has_limit = job->time_limit < NO_VAL && job->time_limit != YEAR_MINUTES;
    return (struct pg_job_info){
        .exists = true,
        .fields = fields_of(pool, job),
        .admin_comment = pg_copy(pool, job->admin_comment),
        .array_task = job->array_job_id
                          ? pg_format(pool, "%u_%u", job->array_job_id, job->array_task_id)
                          : NULL,
        .owner = job->user_id,
        .restarts = job->restart_cnt,
        .het_job_id = job->het_job_id,
        .tasks_to_say = pg_job_update_tasks(job),
        .is_batch = job->batch_flag,
        .is_pending = state == JOB_PENDING && !(job->job_state & JOB_COMPLETING),
        .is_suspended = state == JOB_SUSPENDED,
        .has_ended = state > JOB_SUSPENDED,
        .was_killed = state == JOB_CANCELLED || state == JOB_PREEMPTED || state == JOB_TIMEOUT ||
                      state == JOB_DEADLINE || state == JOB_NODE_FAIL || PG_JOB_IS_PREEMPTED(job),
        .is_preempted = PG_JOB_IS_PREEMPTED(job) && state != JOB_SUSPENDED,
        .is_queued = state <= JOB_SUSPENDED || job->job_state & JOB_COMPLETING,
        .suspend_time = job->suspend_time,
        .end_time = has_limit ? job->end_time : 0,
        .submit_time = job->submit_time,
        .read_at = read_at,
        .clock_lead_s = read_at - time(NULL),
    };
}

/* A job that slurmctld does not know is an answer too. */
static struct pg_rpc_reply load(struct pg_pool *pool, uint32_t job_id)
{
    struct pg_rpc_reply reply = {.status = PG_RPC_DONE};
    job_info_msg_t *jobs = NULL;
    if (slurm_load_job(&jobs, PG_JOB_TO_LOAD(job_id), SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return errno == ESLURM_INVALID_JOB_ID
                   ? reply
                   : (struct pg_rpc_reply){.error = slurm_strerror(errno)};
    /* The id of an array or a heterogeneous job brings all its parts. */
    for (uint32_t i = 0; i < jobs->record_count; i++)
        if (jobs->job_array[i].job_id == job_id)
            reply.info = describe(pool, &jobs->job_array[i], jobs->last_update);
    slurm_free_job_info_msg(jobs);
    return reply;
}

static struct pg_rpc_reply load_node(struct pg_pool *pool, const char *name)
{
    node_info_msg_t *nodes = NULL;
    if (slurm_load_node_single(&nodes, pg_copy(pool, name), SHOW_ALL) != SLURM_SUCCESS)
        return (struct pg_rpc_reply){.error = slurm_strerror(errno)};
    bool is_draining = nodes->record_count && nodes->node_array->node_state & NODE_STATE_DRAIN;
    slurm_free_node_info_msg(nodes);
    return (struct pg_rpc_reply){PG_RPC_DONE, .node_is_draining = is_draining};
}

static int try_submission(struct pg_pool *pool, job_desc_msg_t *trial)
{
    trial->name = pg_copy(pool, PG_PROBE_NAME);
    trial->work_dir = pg_copy(pool, "/");
    trial->user_id = geteuid();
    trial->group_id = getegid();
    trial->time_limit = 1;
    will_run_response_msg_t *answer = NULL; /* none comes from our plugin, and the fork soon ends */
    if (slurm_job_will_run2(trial, &answer) == SLURM_SUCCESS)
        return 0;
    return errno ? errno : SLURM_ERROR;
}

static enum pg_rpc_status status_of(int code)
{
    switch (code) {
    case SLURM_SUCCESS:
        return PG_RPC_DONE;
    case ESLURM_JOB_FINISHED:
        return PG_RPC_JOB_ENDED;
#if SLURM_VERSION_NUMBER < SLURM_VERSION_NUM(24, 11, 0)
    case ESLURM_JOB_SETTING_DB_INX: /* for as long as slurmdbd is frozen */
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
    /* The errors of communication are from 1000 on, of sockets from 5000, of credentials 6000. */
    return code / 1000 == 1 || code / 1000 == 5 || code / 1000 == 6 ? PG_RPC_SILENT
                                                                    : PG_RPC_REFUSED;
}

/* From 24.05 on, slurmstepd's own configuration lacks JobSubmitPlugins. The fork soon ends. */
static bool controller_has_lua_plugin(void)
{
    slurm_conf_t *conf = NULL;
    return slurm_load_ctl_conf(0, &conf) == SLURM_SUCCESS && conf->job_submit_plugins &&
           strstr(conf->job_submit_plugins, "lua");
}

struct pg_rpc_reply pg_node_rpc(struct pg_pool *pool, const struct pg_rpc *rpc)
{
    if (pg_release_is_other_series())
        return (struct pg_rpc_reply){.error = "its requests have an unknown layout"};
    if (rpc->kind == PG_RPC_LOAD)
        return load(pool, rpc->job_id);
    if (rpc->kind == PG_RPC_LOAD_NODE)
        return load_node(pool, rpc->node);
    job_desc_msg_t request;
    slurm_init_job_desc_msg(&request);
    request.spank_job_env = (char **)rpc->report.items;
    request.spank_job_env_size = (uint32_t)rpc->report.count;
    request.admin_comment = pg_copy(pool, rpc->admin_comment);
    int code = rpc->kind == PG_RPC_TRIAL ? try_submission(pool, &request)
                                         : pg_job_update(rpc->job_id, rpc->tasks_to_say, &request);
    struct pg_rpc_reply reply = {status_of(code), (uint32_t)code, .error = slurm_strerror(code)};
    reply.has_lua_plugin = rpc->kind == PG_RPC_UPDATE && reply.status == PG_RPC_REFUSED &&
                           !pg_answer_of_code(code).answer && code != ESLURM_INVALID_JOB_ID &&
                           code != ESLURM_CANNOT_MODIFY_CRON_JOB && controller_has_lua_plugin();
    return reply;
}
