/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/queue.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/pilot_counts.h"
#include "slurm/client/controller.h"
#include "slurm/client/hostlist.h"
#include "slurm/compat.h"
#include "slurm/job_update.h"
#include "slurm/release.h"

/* Past this many single requests, one for the whole queue is cheaper. */
#define DEADLINE_MARGIN_S 60 /* for the scheduler to come round */
#define MOST_SINGLE_LOADS 200

/* Every libslurm exports it, and no public header declares it. */
extern char *slurm_job_state_string(uint32_t state);
/* The same goes for one of these two. */
extern const char *slurm_job_state_reason_string(enum job_state_reason reason)
    __attribute__((weak));
extern const char *slurm_job_reason_string(enum job_state_reason reason) __attribute__((weak));

static const char *reason_of(const slurm_job_info_t *job)
{
    if (slurm_job_state_reason_string)
        return slurm_job_state_reason_string(job->state_reason);
    return slurm_job_reason_string ? slurm_job_reason_string(job->state_reason) : "Unknown";
}

static const char *label_of(struct pg_pool *pool, const slurm_job_info_t *job)
{
    if (job->array_task_str)
        return pg_format(pool, "%u_[%s]", job->array_job_id, job->array_task_str);
    if (job->array_task_id != NO_VAL)
        return pg_format(pool, "%u_%u", job->array_job_id, job->array_task_id);
    return pg_format(pool, "%u", job->job_id);
}

static uint64_t shape_of(const slurm_job_info_t *job)
{
    const char *texts[] = {job->partition, job->features,  job->tres_req_str, job->tres_per_node,
                           job->resv_name, job->req_nodes, job->account,      job->qos};
    uint64_t shape = (uint64_t)job->time_min << 32 | job->time_limit;
    for (size_t i = 0; i < PG_COUNT(texts); i++)
        shape = shape * 31 + (texts[i] ? pg_hash(texts[i], strlen(texts[i])) : 0);
    return shape;
}

/* Slurm ends a job that can no longer run for its time before the deadline. */
static pg_unix_time latest_begin_of(const slurm_job_info_t *job)
{
    uint32_t minutes = job->time_min && job->time_min < NO_VAL ? job->time_min : job->time_limit;
    if (!job->deadline || job->deadline == NO_VAL)
        return 0;
    return job->deadline - 60 * (pg_unix_time)(minutes < NO_VAL ? minutes : 1) - DEADLINE_MARGIN_S;
}

static const char *first_node_of(struct pg_pool *pool, const slurm_job_info_t *job)
{
    if (!pg_empty(job->batch_host) && job->batch_flag)
        return pg_copy(pool, job->batch_host);
    pg_strings nodes = pg_hostlist_expand(pool, job->nodes);
    return nodes.count ? nodes.items[0] : NULL;
}

static pg_seconds run_time_of(const slurm_job_info_t *job, uint32_t base)
{
    if (base == JOB_PENDING || base == JOB_SUSPENDED)
        return base == JOB_PENDING ? 0 : job->pre_sus_time;
    time_t from = job->suspend_time ? job->suspend_time : job->start_time;
    time_t to = base == JOB_RUNNING ? time(NULL) : job->end_time;
    return job->pre_sus_time + (from && to > from ? to - from : 0);
}

static const char *end_state_of(const slurm_job_info_t *job, uint32_t base)
{
    if (PG_JOB_IS_PREEMPTED(job) &&
        (base == JOB_COMPLETE || base == JOB_FAILED || base == JOB_TIMEOUT))
        return slurm_job_state_string(JOB_PREEMPTED);
    return base > JOB_SUSPENDED ? slurm_job_state_string(base) : NULL;
}

static struct pg_queued_job copy_job(struct pg_pool *pool, const slurm_job_info_t *job)
{
    uint32_t base = job->job_state & JOB_STATE_BASE;
    bool pending = base == JOB_PENDING;
    return (struct pg_queued_job){
        .id = job->job_id,
        .label = label_of(pool, job),
        .user_id = job->user_id,
        .restarts = job->restart_cnt,
        .tasks_to_say = pg_job_update_tasks(job),
        .name = pg_copy(pool, job->name),
        .admin_comment = pg_copy(pool, job->admin_comment),
        .partition = pg_copy(pool, job->partition),
        .state = slurm_job_state_string(job->job_state),
        .account = pg_copy(pool, job->account),
        .comment = pg_copy(pool, job->comment),
        .qos = pg_copy(pool, job->qos),
        .group_id = job->group_id,
        .is_batch = job->batch_flag,
        .may_requeue = job->requeue,
        .completing = job->job_state & JOB_COMPLETING,
        .active = base == JOB_RUNNING || base == JOB_SUSPENDED,
        .pending = pending,
        .held = pending && (job->priority == 0 || job->state_reason == WAIT_DEP_INVALID),
        .wait_status = job->exit_code == NO_VAL ? 0 : (int)job->exit_code,
        .nodes = pg_copy(pool, job->nodes),
        .required_nodes = pg_copy(pool, job->req_nodes),
        .excluded_nodes = pg_copy(pool, job->exc_nodes),
        .array_id = job->array_job_id,
        .waiting_tasks =
            job->array_task_str ? (uint32_t)pg_pilot_count_of_array(job->array_task_str) : 0,
        .is_component = job->het_job_id,
        .follows_component = job->het_job_id && job->het_job_offset,
        .awaits_others = job->state_reason == WAIT_DEPENDENCY ||
                         job->state_reason == WAIT_ARRAY_TASK_LIMIT || !pg_empty(job->dependency),
        .is_configuring = job->job_state & JOB_CONFIGURING,
        .end_state = end_state_of(job, base),
        .first_node = pending ? NULL : first_node_of(pool, job),
        .allocated = pending ? NULL : pg_copy(pool, job->tres_alloc_str),
        .run_time_s = run_time_of(job, base),
        .reason = pending ? pg_copy(pool, reason_of(job)) : NULL,
        .reason_detail =
            pending && !pg_empty(job->state_desc) ? pg_copy(pool, job->state_desc) : NULL,
        .node_count = job->num_nodes,
        .cpu_count = job->num_cpus,
        .is_suspended = base == JOB_SUSPENDED,
        .suspended = job->suspend_time,
        .shape = shape_of(job),
        .latest_begin = latest_begin_of(job),
        .submitted = job->submit_time,
        .eligible = job->eligible_time,
        .started = job->start_time,
        .ended = job->end_time,
    };
}

/* Adds the jobs that have all of the state's `flags`, and frees the answer. */
static void take_jobs(struct pg_pool *pool, job_info_msg_t *answer, uint32_t flags, pg_queue *queue)
{
    /* A list that grew by doubling would leave as much again behind in the pool. */
    if (!flags && !queue->count)
        *queue = (pg_queue){pg_alloc(pool, answer->record_count, sizeof *queue->items), 0,
                            answer->record_count};
    for (uint32_t i = 0; i < answer->record_count; i++)
        if ((answer->job_array[i].job_state & flags) == flags)
            PG_PUSH(pool, queue, copy_job(pool, &answer->job_array[i]));
    slurm_free_job_info_msg(answer);
}

static bool load_all(struct pg_pool *pool, uint32_t flags, pg_queue *queue, struct pg_error *error)
{
    job_info_msg_t *answer;
    if (slurm_load_jobs(0, &answer, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return pg_controller_fail(pool, error, "load the jobs");
    take_jobs(pool, answer, flags, queue);
    return true;
}

bool pg_queue_load_job(struct pg_pool *pool, uint32_t id, pg_queue *queue, struct pg_error *error)
{
    job_info_msg_t *answer;
    if (slurm_load_job(&answer, PG_JOB_TO_LOAD(id), SHOW_ALL) != SLURM_SUCCESS)
        return errno == ESLURM_INVALID_JOB_ID || pg_controller_fail(pool, error, "load a job");
    take_jobs(pool, answer, 0, queue);
    return true;
}

bool pg_queue_load_sluid(struct pg_pool *pool, uint64_t sluid, pg_queue *queue,
                         struct pg_error *error)
{
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(25, 11, 0)
    job_info_msg_t *answer;
    if (slurm_load_job_sluid(&answer, sluid, SHOW_ALL) != SLURM_SUCCESS)
        return errno == ESLURM_INVALID_JOB_ID || pg_controller_fail(pool, error, "load a job");
    /* The answer may hold the job's whole array. */
    for (uint32_t i = 0; i < answer->record_count; i++)
        if (answer->job_array[i].step_id.sluid == sluid)
            PG_PUSH(pool, queue, copy_job(pool, &answer->job_array[i]));
    slurm_free_job_info_msg(answer);
    return true;
#else
    (void)sluid, (void)queue;
    return pg_fail(pool, error,
                   "Slurm finds a job by its SLUID only from 25.11 on; give its job id");
#endif
}

bool pg_queue_load_user(struct pg_pool *pool, uint32_t user_id, pg_queue *queue,
                        struct pg_error *error)
{
    job_info_msg_t *answer;
    if (slurm_load_job_user(&answer, user_id, SHOW_ALL | SHOW_LOCAL) != SLURM_SUCCESS)
        return pg_controller_fail(pool, error, "load a user's jobs");
    take_jobs(pool, answer, 0, queue);
    return true;
}

bool pg_queue_load(struct pg_pool *pool, pg_queue *queue, struct pg_error *error)
{
    return load_all(pool, 0, queue, error);
}

const char *pg_queue_load_script(struct pg_pool *pool, uint32_t id, struct pg_error *error)
{
    char *bytes = NULL;
    size_t length = 0;
    FILE *stream = open_memstream(&bytes, &length);
    if (!stream)
        pg_pool_run_out(pool);
    bool loaded = slurm_job_batch_script(stream, PG_JOB_TO_LOAD(id)) == SLURM_SUCCESS ||
                  pg_controller_fail(pool, error, pg_format(pool, "read the script of job %u", id));
    fclose(stream);
    const char *script = loaded ? pg_copy_bytes(pool, bytes, length) : NULL;
    free(bytes);
    return script;
}

#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 5)

/* The answer may hold the job's whole array. */
static bool load_if_completing(struct pg_pool *pool, uint32_t id, pg_queue *queue,
                               struct pg_error *error)
{
    pg_queue parts = {0};
    bool loaded = pg_queue_load_job(pool, id, &parts, error);
    PG_EACH (part, parts)
        if (part->id == id && part->completing)
            PG_PUSH(pool, queue, *part);
    return loaded;
}

bool pg_queue_load_completing(struct pg_pool *pool, pg_queue *queue, struct pg_error *error)
{
    job_state_response_msg_t *answer = NULL;
    /* An earlier point release, which this build serves too, lacks the function. */
    if (pg_release_running() < PG_RELEASE(23, 11, 5) ||
        slurm_load_job_state(0, NULL, &answer) != SLURM_SUCCESS || !answer)
        return load_all(pool, JOB_COMPLETING, queue, error);
    PG_LIST(uint32_t) ids = {0};
    for (uint32_t i = 0; i < answer->jobs_count; i++)
        if (answer->jobs[i].state & JOB_COMPLETING)
            PG_PUSH(pool, &ids, answer->jobs[i].job_id);
    slurm_free_job_state_response_msg(answer);

    if (ids.count > MOST_SINGLE_LOADS)
        return load_all(pool, JOB_COMPLETING, queue, error);
    PG_EACH (id, ids)
        if (!load_if_completing(pool, *id, queue, error))
            return false;
    return true;
}

#else

bool pg_queue_load_completing(struct pg_pool *pool, pg_queue *queue, struct pg_error *error)
{
    return load_all(pool, JOB_COMPLETING, queue, error);
}

#endif
