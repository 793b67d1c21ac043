/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/step_guard.h"

#include <errno.h>

#include "base/pairs_codec.h"
#include "core/verdict.h"
#include "launch/node/worker_protocol.h"
#include "os/random.h"
#include "slurm/daemon.h"
#include "spank/admit.h"
#include "spank/launch_request.h"
#include "spank/step_identity.h"

#define FIRST_POLL_PAUSE_MS 50
#define LONGEST_POLL_PAUSE_MS (2 * PG_SECOND)

static long long term(const struct pg_guarded_step *guarded, const char *key)
{
    return pg_launch_client_term(&guarded->client, key);
}

static void find_worker_lost(struct pg_guarded_step *guarded)
{
    const struct pg_error *error = &guarded->client.error;
    struct pg_finding *finding =
        pg_add_finding(guarded->pool, &guarded->report.findings,
                       error->number == ETIMEDOUT ? PG_CHECK_TIMEOUT : PG_CHECK_FAILED,
                       "%s could not judge the launch on %s: %s", PG_LAUNCH_PROGRAM,
                       guarded->step->node, error->message);
    if (term(guarded, PG_SAY_DOUBT_ALLOWS) || guarded->node_is_checked)
        finding->severity = PG_WARNING;
}

/* The other tasks wait for the checks, the controller's answer, and a report after that. */
static void expect_judgement(const struct pg_guarded_step *guarded)
{
    pg_shared_result_expect_within(guarded->shared,
                                   2 * guarded->client.timeout + 2 * PG_DEFAULT_LAUNCH_TIMEOUT_MS);
}

static void run_checks(struct pg_guarded_step *guarded)
{
    pg_launch_client_await_config(&guarded->client, guarded->step);
    pg_launch_client_use_carried_timeout(
        &guarded->client,
        pg_tag_carried(guarded->pool, &guarded->tag, guarded->step->job.environment));
    expect_judgement(guarded);
    bool judged = pg_launch_client_consult(&guarded->client, &guarded->rpc,
                                           pg_launch_request(guarded), &guarded->verdict);
    expect_judgement(guarded);
    if (!judged)
        guarded->verdict = (pg_pairs){0};
    guarded->tag.observe |= term(guarded, PG_SAY_MODE) == PG_MODE_OBSERVE;
    guarded->report.findings = pg_findings_decode(guarded->pool, guarded->verdict);
    guarded->report.config_digest = pg_pairs_get(guarded->verdict, PG_SAY_CONFIG_DIGEST);
    guarded->report.config_read_at = guarded->began_at;
    guarded->report.controller_silent = guarded->client.controller_silent;
    if (!judged)
        find_worker_lost(guarded);
}

static bool is_in_doubt(pg_findings findings)
{
    PG_EACH (finding, findings)
        if (finding->reason->exit_code == PG_EXIT_UNKNOWN)
            return true;
    return false;
}

/* Suspending a job stops its checks but not their clock. Returns once the job has been resumed. */
static bool was_suspended(struct pg_guarded_step *guarded)
{
    long long before = pg_pairs_get_number(guarded->record, PG_JOB_SUSPEND_TIME, 0);
    unsigned polls = 0;
    if ((!guarded->has_record && guarded->role == PG_ROLE_LAUNCH) ||
        guarded->client.controller_silent || !pg_step_load_record(guarded))
        return false;
    while (pg_pairs_get_number(guarded->record, PG_JOB_IS_SUSPENDED, 0)) {
        expect_judgement(guarded);
        pg_deadline_pause(PG_NEVER, pg_launch_retry_pause(polls++ / 2, pg_random()));
        pg_step_load_record(guarded);
    }
    guarded->job_has_ended = pg_pairs_get_number(guarded->record, PG_JOB_HAS_ENDED, 0);
    return !guarded->job_has_ended &&
           (polls || pg_pairs_get_number(guarded->record, PG_JOB_SUSPEND_TIME, 0) != before);
}

static bool must_check_again(struct pg_guarded_step *guarded)
{
    if (is_in_doubt(guarded->report.findings))
        return was_suspended(guarded);
    /* A step is checked without the job's record, which the policy may need to waive its fault. */
    return guarded->role == PG_ROLE_STEP && !guarded->has_record &&
           pg_findings_error(guarded->report.findings) && pg_step_load_record(guarded);
}

/*
 * The state and the claim are the first node's to check, and its refusal must stop this one too.
 * Only that node hears if the controller has been told to observe, or is off.
 */
static void follow_leader(struct pg_guarded_step *guarded)
{
    pg_deadline deadline =
        pg_deadline_in(pg_deadline_left_ms(guarded->client.deadline) + guarded->client.timeout / 2);
    struct pg_tag seen = guarded->tag;
    for (pg_millis pause = FIRST_POLL_PAUSE_MS;
         seen.launch == PG_LAUNCH_NONE && pg_deadline_left_ms(deadline); pause *= 2) {
        pause = pause < LONGEST_POLL_PAUSE_MS ? pause : LONGEST_POLL_PAUSE_MS;
        pg_deadline_pause(deadline, pause);
        if (pg_step_load_record(guarded))
            pg_tag_read(guarded->pool, pg_pairs_get(guarded->record, "admin_comment"), &seen);
    }
    const struct pg_reason *reason = pg_reason_named(seen.reason);
    pg_findings *findings = &guarded->report.findings;
    guarded->tag.observe = seen.observe;
    if (seen.observe || pg_findings_error(*findings))
        return;
    if (seen.launch == PG_LAUNCH_NONE && !term(guarded, PG_SAY_DOUBT_ALLOWS))
        pg_add_finding(guarded->pool, findings, PG_CHECK_TIMEOUT,
                       "the verdict of the pilot's first node did not reach %s",
                       guarded->step->node);
    else if (!pg_tag_has_start_mark(&seen) && reason)
        pg_add_finding(guarded->pool, findings, (enum pg_reason_id)(reason - pg_reasons),
                       "the pilot was refused on its first node, %s",
                       seen.node ? seen.node : "unknown");
}

/* A controller that is off writes no tag, but the step's other nodes wait for one. */
static void release_followers(struct pg_guarded_step *guarded)
{
    struct pg_tag tag = guarded->tag;
    pg_verdict_mark(guarded->pool, &tag, (pg_findings){0}, guarded->step->node);
    pg_rpc_update(&guarded->rpc, guarded->step->job.job_id,
                  pg_tag_write(guarded->pool, pg_pairs_get(guarded->record, "admin_comment"), &tag),
                  (pg_strings){0}, pg_launch_client_rpc_deadline(&guarded->client));
}

static const char *text_if_restarted(const struct pg_guarded_step *guarded)
{
    const struct pg_launch_message *message = &guarded->report.message;
    if (guarded->has_record || guarded->tag.observe || message->may_repeat || !message->starts)
        return NULL;
    pg_findings findings = {0};
    pg_verdict_find_mark_unknown(guarded->pool, &findings, message->job_id, message->node);
    return pg_verdict_text(guarded->pool, &guarded->tag, findings);
}

static void add_for_step_end(const struct pg_guarded_step *guarded, pg_pairs *result)
{
    struct pg_pool *pool = guarded->pool;
    const struct pg_report *report = &guarded->report;
    pg_pairs_add(pool, result, PG_RESULT_IF_RESTARTED, text_if_restarted(guarded));
    pg_pairs_nest(pool, result, PG_RESULT_REPORT, pg_report_encode(pool, report));
    pg_pairs_add_number(pool, result, PG_RESULT_REPORT_IS_OWED, guarded->report_is_owed);
    pg_pairs_add_number(pool, result, PG_RESULT_REPORT_IS_STORED, guarded->report_is_stored);
    pg_pairs_add_number(pool, result, PG_RESULT_TIMEOUT_MS, guarded->client.timeout);
    pg_pairs_add_number(pool, result, PG_RESULT_STARTED_AT_NS, pg_clock_now_ns());
    pg_pairs_add_number(pool, result, PG_RESULT_MIN_RUN_TIME_MS,
                        term(guarded, PG_SAY_MIN_RUN_TIME));
}

static pg_pairs result_of(struct pg_pool *pool, const char *text, unsigned exit_code)
{
    pg_pairs result = {0};
    pg_pairs_add(pool, &result, PG_RESULT_TEXT, text);
    pg_pairs_add_number(pool, &result, PG_RESULT_EXIT_CODE, exit_code);
    return result;
}

static pg_pairs conclude(const struct pg_guarded_step *guarded)
{
    struct pg_pool *pool = guarded->pool;
    pg_findings findings = guarded->report.findings;
    const struct pg_finding *refusal = pg_verdict_refusal(&guarded->tag, findings);
    pg_strings lines = pg_pairs_get_all(pool, guarded->verdict, PG_SAY_NOTICE);
    if (refusal || (guarded->role == PG_ROLE_LAUNCH && findings.count)) {
        const char *text = pg_verdict_text(pool, &guarded->tag, findings);
        PG_PUSH(pool, &lines, text);
        pg_daemon_log_text(pool, PG_LOG_INFO, text);
    }

    pg_pairs result =
        result_of(pool, pg_join(pool, lines, "\n"), refusal ? refusal->reason->exit_code : 0);
    pg_pairs_add(pool, &result, PG_RESULT_SET PG_ENV_PROFILE, guarded->tag.profile);
    pg_pairs_nest(pool, &result, PG_RESULT_SET, pg_step_admission_variables(guarded));
    if (!guarded->tag.observe)
        pg_pairs_nest(pool, &result, PG_RESULT_SET,
                      pg_pairs_nested(pool, guarded->verdict, PG_SAY_SET));
    if (guarded->role == PG_ROLE_LAUNCH)
        add_for_step_end(guarded, &result);
    return result;
}

/* For what seems a pilot of srun or salloc alone, whose tag could not be read. */
static pg_pairs refuse_unread(const struct pg_guarded_step *guarded)
{
    struct pg_pool *pool = guarded->pool;
    pg_findings findings = {0};
    pg_add_finding(pool, &findings, PG_STATE_UNKNOWN,
                   "%s cannot read job %u to check its state: %s", guarded->step->node,
                   guarded->step->job.job_id, guarded->rpc.error.message)
        ->remedy = "Run it again when slurmctld answers.";
    const char *text = pg_verdict_text(pool, &guarded->tag, findings);
    pg_daemon_log_text(pool, PG_LOG_INFO, text);
    return result_of(pool, text, pg_reasons[PG_STATE_UNKNOWN].exit_code);
}

/* False if the step must be checked again. */
static bool decide(struct pg_guarded_step *guarded)
{
    if (must_check_again(guarded))
        return false;
    if (guarded->job_has_ended)
        return true;
    if (guarded->role == PG_ROLE_LAUNCH) {
        if (pg_admit_launch(guarded))
            return true;
        guarded->role = PG_ROLE_STEP;
        guarded->report.message.launch = pg_random();
        return false;
    }
    if (guarded->role == PG_ROLE_FOLLOWER && !guarded->tag.observe)
        follow_leader(guarded);
    pg_admit_step(guarded);
    return true;
}

static pg_pairs judge(struct pg_guarded_step *guarded)
{
    pg_pairs result = {0};
    for (;;) {
        run_checks(guarded);
        if (term(guarded, PG_SAY_MODE) == PG_MODE_OFF)
            return result;
        if (decide(guarded))
            break;
        pg_launch_client_close(&guarded->client);
        pg_launch_client_open(guarded->pool, &guarded->client, guarded->step, false);
    }
    /* The signal of a cancel does not reach a task that has yet to start, so it would run on. */
    if (guarded->job_has_ended)
        return result_of(guarded->pool, "pilotguard: the job was ended during its checks",
                         PG_EXIT_FORBIDDEN);
    if (!guarded->is_off)
        return conclude(guarded);
    if (!guarded->step->is_batch && guarded->step->node_count > 1)
        release_followers(guarded);
    pg_pairs_nest(guarded->pool, &result, PG_RESULT_SET, pg_step_admission_variables(guarded));
    return result;
}

pg_pairs pg_step_guard(struct pg_pool *pool, const struct pg_step *step,
                       struct pg_shared_result *shared, bool guess)
{
    struct pg_guarded_step guarded = {
        pool, step, shared, time(NULL), .rpc = pg_rpc_open(pool), .outbox.call = &guarded.rpc.call};
    pg_shared_result_expect_within(shared, 2 * PG_DEFAULT_LAUNCH_TIMEOUT_MS);
    bool is_admitted = pg_step_read_admission(&guarded);
    if (!is_admitted && !guess)
        pg_rpc_load_early(&guarded.rpc, step->job.job_id);

    pg_pairs result = {0};
    if (pg_launch_client_open(pool, &guarded.client, step, guess)) {
        expect_judgement(&guarded);
        if (is_admitted || pg_step_find_tag(&guarded)) {
            pg_step_recall_start(&guarded);
            result = judge(&guarded);
        } else if (!step->is_batch && !guarded.has_record && guarded.client.may_need_state) {
            result = refuse_unread(&guarded);
        }
    }
    pg_launch_client_close(&guarded.client);
    pg_rpc_close(&guarded.rpc);
    return result;
}
