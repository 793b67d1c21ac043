/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/step_guard.h"

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#include "base/pairs_codec.h"
#include "core/verdict.h"
#include "slurm/daemon.h"
#include "spank/launch_client.h"
#include "spank/workers/protocol.h"

/* The rest of the result is for pg_step_guard_end. */
#define RESULT_STARTED_AT "started_at"
#define RESULT_UNRECORDED "unrecorded"

#define FIRST_POLL_PAUSE_MS 50
#define LONGEST_POLL_PAUSE_MS (2 * PG_SECOND)

struct guard {
    struct pg_pool *pool;
    const struct pg_step *step;
    struct pg_launch_client client;

    pg_pairs record;
    bool has_record;
    struct pg_error lost; /* why the record could not be read or written */
    struct pg_tag tag;
    bool tag_is_copy;
    enum {
        LAUNCH,   /* the pilot itself: every check, and the start mark */
        STEP,     /* of a pilot that has started */
        FOLLOWER, /* srun alone, on a node other than the one that makes its LAUNCH */
    } role;
    pg_findings findings;
};

static bool load_record(struct guard *guard)
{
    guard->has_record =
        pg_rpc_load(&guard->client.rpc, guard->step->job.job_id,
                    pg_launch_client_rpc_deadline(&guard->client), &guard->record, &guard->lost);
    if (!guard->has_record)
        guard->record = (pg_pairs){0};
    return guard->has_record;
}

static const char *comment_of(const struct guard *guard)
{
    return pg_pairs_get(guard->record, "admin_comment");
}

static long long restarts(const struct guard *guard)
{
    return pg_pairs_get_number(guard->record, PG_JOB_RESTARTS, 0);
}

/*
 * AdminComment is the authority. The copy in the environment stands in when slurmctld does not
 * answer, and when a batch job's comment was overwritten: job_submit let no other copy through.
 */
static bool find_tag(struct guard *guard)
{
    const struct pg_step *step = guard->step;
    load_record(guard);
    bool in_batch_job = step->is_batch || pg_pairs_get_number(guard->record, PG_JOB_IS_BATCH, 1);
    guard->tag_is_copy = !pg_tag_read(guard->pool, comment_of(guard), &guard->tag);
    if (guard->tag_is_copy &&
        !(in_batch_job &&
          pg_tag_read(guard->pool, pg_env_get(step->job.environment, PG_ENV_TAG), &guard->tag)))
        return false;

    if (!step->is_batch && (in_batch_job || pg_tag_has_start_mark(&guard->tag)))
        guard->role = STEP;
    else
        guard->role = step->on_first_node ? LAUNCH : FOLLOWER;
    return true;
}

static pg_pairs describe_launch(const struct guard *guard)
{
    struct pg_pool *pool = guard->pool;
    const struct pg_step *step = guard->step;
    struct pg_job job = step->job;
    pg_job_decode(pool, guard->record, &job);

    pg_pairs launch = {0};
    pg_job_encode(pool, &launch, &job);
    pg_pairs_add(pool, &launch, PG_JOB_END_TIME, pg_pairs_get(guard->record, PG_JOB_END_TIME));
    pg_pairs_add(pool, &launch, PG_SAY_TAG, pg_tag_format(pool, &guard->tag));
    pg_pairs_add(pool, &launch, PG_SAY_SCRIPT_PATH, step->script_path);
    pg_pairs_add(pool, &launch, PG_SAY_CLUSTER, pg_daemon_cluster());
    pg_pairs_add(pool, &launch, PG_SAY_NODE, step->node);
    pg_pairs_add_number(pool, &launch, PG_SAY_TAG_IS_COPY, guard->tag_is_copy);
    pg_pairs_add_number(pool, &launch, PG_SAY_IS_STEP, guard->role != LAUNCH);
    pg_pairs_add_number(pool, &launch, PG_SAY_RESTART_COUNT, restarts(guard));
    PG_EACH (group, step->groups)
        pg_pairs_add_number(pool, &launch, PG_SAY_GROUP, *group);
    return launch;
}

static long long term(const struct guard *guard, const char *name)
{
    return pg_pairs_get_number(guard->client.terms, name, 0);
}

static bool forbids_second_start(const struct guard *guard)
{
    return guard->role == LAUNCH && !term(guard, PG_SAY_REQUEUE_ALLOWED);
}

static void find_worker_lost(struct guard *guard)
{
    const struct pg_error *error = &guard->client.error;
    bool may_have_run = restarts(guard) || pg_tag_has_start_mark(&guard->tag);
    struct pg_finding *finding =
        pg_find(guard->pool, &guard->findings,
                error->number == ETIMEDOUT ? PG_CHECK_TIMEOUT : PG_CHECK_FAILED,
                "%s could not judge the launch on %s: %s", PG_LAUNCH_PROGRAM, guard->step->node,
                error->message);
    if (term(guard, PG_SAY_DOUBT_ALLOWS) && !(may_have_run && forbids_second_start(guard)))
        finding->severity = PG_WARNING;
}

/* The state and the claim are the first node's to check, and its refusal must stop this one too. */
static void follow_leader(struct guard *guard)
{
    pg_deadline deadline =
        pg_deadline_in(pg_deadline_left_ms(guard->client.deadline) + guard->client.timeout / 2);
    struct pg_tag seen = guard->tag;
    for (pg_millis pause = FIRST_POLL_PAUSE_MS;
         seen.launch == PG_LAUNCH_NONE && pg_deadline_left_ms(deadline); pause *= 2) {
        pause = pause < LONGEST_POLL_PAUSE_MS ? pause : LONGEST_POLL_PAUSE_MS;
        pg_deadline_pause(deadline, pause);
        if (load_record(guard))
            pg_tag_read(guard->pool, comment_of(guard), &seen);
    }
    const struct pg_reason *reason = pg_reason_named(seen.reason);
    if (seen.launch == PG_LAUNCH_NONE && !term(guard, PG_SAY_DOUBT_ALLOWS))
        pg_find(guard->pool, &guard->findings, PG_CHECK_TIMEOUT,
                "the verdict of the pilot's first node did not reach %s", guard->step->node);
    else if (seen.launch == PG_LAUNCH_REFUSED && reason)
        pg_find(guard->pool, &guard->findings, (enum pg_reason_id)(reason - pg_reasons),
                "the pilot was refused on its first node, %s", seen.node ? seen.node : "unknown");
}

static bool write_tag(struct guard *guard, const struct pg_tag *tag, enum pg_moment moment)
{
    const struct pg_step *step = guard->step;
    struct pg_node_report note = {moment, guard->findings,
                                  pg_env_get(step->job.environment, PG_ENV_SUBMISSION),
                                  step->array_task};
    return pg_rpc_write(&guard->client.rpc, step->job.job_id,
                        pg_tag_write(guard->pool, comment_of(guard), tag), &note,
                        pg_launch_client_rpc_deadline(&guard->client), &guard->lost);
}

/* Without the record nothing is written, since that would wipe the rest of AdminComment. */
static bool record_launch(struct guard *guard)
{
    const struct pg_step *step = guard->step;
    if (guard->has_record && guard->tag_is_copy)
        pg_find(guard->pool, &guard->findings, PG_RECORD_LOST,
                "the tag of job %u is gone from its AdminComment", step->job.job_id);
    pg_verdict_mark(guard->pool, &guard->tag, guard->findings, step->node);
    if (guard->has_record && write_tag(guard, &guard->tag, PG_AT_LAUNCH))
        return true;

    if (restarts(guard) && forbids_second_start(guard) && !pg_findings_error(guard->findings))
        pg_verdict_find_mark_unknown(guard->pool, &guard->findings, step->job.job_id, step->node);
    pg_find(guard->pool, &guard->findings, PG_RECORD_LOST,
            "%s could not record the launch of job %u: %s", step->node, step->job.job_id,
            guard->lost.message);
    return false;
}

/* A step's refusal is written only beside the start mark, so that it can never erase one. */
static void record_step(struct guard *guard)
{
    const struct pg_finding *error = pg_findings_error(guard->findings);
    if (!error || guard->tag_is_copy || guard->tag.launch != PG_LAUNCH_STARTED)
        return;
    if (!pg_strings_have(guard->tag.warnings, error->reason->name))
        PG_PUSH(guard->pool, &guard->tag.warnings, error->reason->name);
    write_tag(guard, &guard->tag, PG_AT_STEP);
}

static const char *text_if_restarted(const struct guard *guard)
{
    if (guard->has_record || guard->tag.observe || !forbids_second_start(guard))
        return NULL;
    pg_findings findings = {0};
    pg_verdict_find_mark_unknown(guard->pool, &findings, guard->step->job.job_id,
                                 guard->step->node);
    return pg_verdict_text(guard->pool, &guard->tag, findings);
}

static pg_pairs conclude(struct guard *guard, pg_pairs verdict, bool recorded)
{
    struct pg_pool *pool = guard->pool;
    const struct pg_finding *refusal = pg_verdict_refusal(&guard->tag, guard->findings);
    pg_strings lines = pg_pairs_get_all(pool, verdict, PG_SAY_NOTICE);
    if (refusal || (guard->role == LAUNCH && guard->findings.count)) {
        const char *text = pg_verdict_text(pool, &guard->tag, guard->findings);
        PG_PUSH(pool, &lines, text);
        pg_daemon_log_text(pool, PG_LOG_INFO, text);
    }

    pg_pairs result = {0};
    pg_pairs_add(pool, &result, PG_RESULT_TEXT, pg_join(pool, lines, "\n"));
    pg_pairs_add_number(pool, &result, PG_RESULT_EXIT_CODE,
                        refusal ? refusal->reason->exit_code : 0);
    pg_pairs_add(pool, &result, PG_RESULT_SET PG_ENV_PROFILE, guard->tag.profile);
    pg_pairs_nest(pool, &result, PG_RESULT_SET, pg_pairs_nested(pool, verdict, PG_SAY_SET));
    if (guard->role != LAUNCH)
        return result;

    pg_pairs_add(pool, &result, PG_RESULT_IF_RESTARTED, refusal ? NULL : text_if_restarted(guard));
    pg_pairs_add(pool, &result, PG_SAY_TAG, pg_tag_format(pool, &guard->tag));
    pg_pairs_add_number(pool, &result, PG_SAY_TIMEOUT, guard->client.timeout);
    pg_pairs_add_number(pool, &result, PG_SAY_MIN_RUN_TIME,
                        refusal ? 0 : term(guard, PG_SAY_MIN_RUN_TIME));
    pg_pairs_add_number(pool, &result, RESULT_STARTED_AT, pg_clock_now_ns());
    pg_pairs_add_number(pool, &result, RESULT_UNRECORDED, !recorded && !refusal);
    return result;
}

/* The signal of a cancel does not reach a task that has yet to start, so it would run on. */
static pg_pairs stop_cancelled(const struct guard *guard)
{
    pg_pairs result = {0};
    pg_pairs_add(guard->pool, &result, PG_RESULT_TEXT,
                 "pilotguard: the job was ended during its checks");
    pg_pairs_add_number(guard->pool, &result, PG_RESULT_EXIT_CODE, PG_EXIT_FORBIDDEN);
    return result;
}

static pg_pairs judge(struct guard *guard)
{
    pg_pairs verdict = {0};
    bool judged = pg_launch_client_consult(&guard->client, describe_launch(guard), &verdict);
    if (term(guard, PG_SAY_MODE) == PG_MODE_OFF)
        return (pg_pairs){0};
    guard->tag.observe |= term(guard, PG_SAY_MODE) == PG_MODE_OBSERVE;
    if (judged) {
        guard->findings = pg_findings_decode(guard->pool, verdict);
    } else {
        verdict = (pg_pairs){0};
        find_worker_lost(guard);
    }

    if (guard->role == LAUNCH) {
        bool recorded = record_launch(guard);
        return guard->lost.number == ECANCELED ? stop_cancelled(guard)
                                               : conclude(guard, verdict, recorded);
    }
    if (guard->role == STEP)
        record_step(guard);
    else if (!guard->tag.observe && !pg_findings_error(guard->findings))
        follow_leader(guard);
    return conclude(guard, verdict, true);
}

pg_pairs pg_step_guard_launch(struct pg_pool *pool, const struct pg_step *step,
                              struct pg_shared_result *shared)
{
    pg_shared_result_expect_within(shared, 2 * PG_DEFAULT_LAUNCH_TIMEOUT_MS);
    struct guard guard = {pool, step, .client = pg_launch_client_open(pool, step)};
    pg_shared_result_expect_within(shared, 2 * guard.client.timeout + PG_DEFAULT_LAUNCH_TIMEOUT_MS);
    pg_pairs result = find_tag(&guard) ? judge(&guard) : (pg_pairs){0};
    pg_launch_client_close(&guard.client);
    return result;
}

static bool was_cancelled(int status)
{
    return WIFSIGNALED(status) && (WTERMSIG(status) == SIGTERM || WTERMSIG(status) == SIGKILL);
}

static void record_short_run(struct guard *guard, pg_millis lasted, pg_millis least)
{
    struct pg_pool *pool = guard->pool;
    pg_find(pool, &guard->findings, PG_SHORT_RUN,
            "the pilot ended on %s after %s; MinRunTime is %s", guard->step->node,
            pg_format_duration(pool, lasted), pg_format_duration(pool, least));
    if (!guard->tag.reason)
        guard->tag.reason = pg_reasons[PG_SHORT_RUN].name;
    write_tag(guard, &guard->tag, PG_AT_END);
}

void pg_step_guard_end(struct pg_pool *pool, const struct pg_step *step, pg_pairs result,
                       int status)
{
    pg_millis least = pg_pairs_get_number(result, PG_SAY_MIN_RUN_TIME, 0);
    pg_millis lasted =
        (pg_clock_now_ns() - pg_pairs_get_number(result, RESULT_STARTED_AT, 0)) / 1000000;
    bool was_short = lasted < least && !was_cancelled(status);
    bool unrecorded = pg_pairs_get_number(result, RESULT_UNRECORDED, 0);
    struct guard guard = {pool, step,
                          .client = {pool, .rpc = {.pool = pool},
                                     .timeout = pg_pairs_get_number(result, PG_SAY_TIMEOUT, 0)}};
    if (!(was_short || unrecorded) ||
        !pg_tag_read(pool, pg_pairs_get(result, PG_SAY_TAG), &guard.tag))
        return;

    bool has_run =
        load_record(&guard) && !(restarts(&guard) && pg_pairs_get(result, PG_RESULT_IF_RESTARTED));
    if (has_run && unrecorded)
        write_tag(&guard, &guard.tag, PG_AT_LAUNCH);
    if (has_run && was_short)
        record_short_run(&guard, lasted, least);
    pg_launch_client_close(&guard.client);
}
