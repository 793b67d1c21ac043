/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/node/guard.h"

#include <errno.h>

#include "base/text.h"
#include "core/verdict.h"
#include "launch/node/admit.h"
#include "launch/node/checks.h"
#include "launch/node/follow.h"
#include "launch/node/identify.h"
#include "launch/node/outbox.h"
#include "launch/node/worker_protocol.h"

/* After checks that took so long, the job is read again. */
#define SLOW_CHECKS_MS (2 * PG_SECOND)

static void find_worker_lost(struct pg_guarded_step *guarded)
{
    const struct pg_error *error = &guarded->checks.error;
    struct pg_finding *finding =
        pg_add_finding(guarded->pool, &guarded->report.findings,
                       error->number == ETIMEDOUT ? PG_CHECK_TIMEOUT : PG_CHECK_FAILED,
                       "%s could not judge the launch on %s: %s", PG_LAUNCH_PROGRAM,
                       guarded->step->node, error->message);
    if (guarded->checks.doubt_allows || guarded->node_is_checked)
        finding->severity = PG_WARNING;
}

/* The other tasks wait for the checks, the controller's answer, and a report after that. */
static void expect_judgement(const struct pg_guarded_step *guarded)
{
    guarded->io->expect_within(guarded->io,
                               2 * guarded->checks.timeout + 2 * PG_DEFAULT_LAUNCH_TIMEOUT_MS);
}

static void run_checks(struct pg_guarded_step *guarded, bool only_output)
{
    const struct pg_checks *checks = &guarded->checks;
    pg_checks_await_config(guarded);
    expect_judgement(guarded);
    bool judged = pg_checks_consult(guarded, only_output);
    expect_judgement(guarded);
    guarded->tag.observe |= checks->mode == PG_MODE_OBSERVE;
    guarded->report.findings = checks->findings;
    guarded->report.config_digest = checks->config_digest;
    guarded->report.credential_until = checks->credential_until;
    guarded->report.config_read_at = guarded->began_at;
    guarded->report.controller_silent = checks->controller_silent;
    if (!judged && !only_output)
        find_worker_lost(guarded);
}

static bool is_in_doubt(pg_findings findings)
{
    PG_EACH (finding, findings)
        if (finding->reason->exit_code == PG_EXIT_UNKNOWN)
            return true;
    return false;
}

static bool reload(struct pg_guarded_step *guarded)
{
    return pg_identify_reload(guarded, pg_guarded_rpc_deadline(guarded));
}

/* Suspending a job stops its checks but not their clock. Returns once the job has been resumed. */
static bool was_suspended(struct pg_guarded_step *guarded)
{
    const struct pg_job_info *info = &guarded->info;
    time_t before = info->suspend_time;
    struct pg_retry retry = {PG_NEVER, 0};
    if ((!guarded->has_info && guarded->role == PG_ROLE_LAUNCH) ||
        guarded->checks.controller_silent || !reload(guarded))
        return false;
    while (info->is_suspended) {
        expect_judgement(guarded);
        pg_io_retry(guarded->io, &retry);
        reload(guarded);
    }
    guarded->job_has_ended = info->has_ended;
    return !info->has_ended && (retry.failures || info->suspend_time != before);
}

static bool must_check_again(struct pg_guarded_step *guarded)
{
    if (is_in_doubt(guarded->report.findings))
        return was_suspended(guarded);
    /* A step is checked without the job's info, which the policy may need to waive its fault. */
    return guarded->role == PG_ROLE_STEP && !guarded->has_info &&
           pg_findings_error(guarded->report.findings) && reload(guarded);
}

/*
 * The signal that begins a grace time is lost on a task that has yet to start, or kills its checks.
 * The pilot would keep the other job waiting for all that time, or be refused.
 */
static bool was_preempted(struct pg_guarded_step *guarded, bool checks_were_slow)
{
    if (guarded->role != PG_ROLE_LAUNCH || guarded->tag.observe || guarded->checks.requeue_allowed)
        return false;
    if (checks_were_slow && guarded->has_info && !is_in_doubt(guarded->report.findings))
        reload(guarded);
    return guarded->info.is_preempted;
}

/* Logs the findings, and returns them for the step's stderr. */
static const char *announce(const struct pg_guarded_step *guarded, pg_findings findings)
{
    const char *text = pg_verdict_text(guarded->pool, &guarded->tag, findings);
    pg_strings lines = pg_split(guarded->pool, text, '\n');
    PG_EACH (line, lines) {
        const char *rest = pg_after(*line, "pilotguard: ");
        guarded->io->log(PG_LOG_INFO, rest ? rest : *line);
    }
    return text;
}

static const char *text_if_restarted(const struct pg_guarded_step *guarded)
{
    const struct pg_launch_message *message = &guarded->report.message;
    if (!guarded->is_unanswered || guarded->tag.observe || message->may_repeat || !message->starts)
        return NULL;
    pg_findings findings = {0};
    pg_verdict_find_mark_unknown(guarded->pool, &findings, message->job_id, message->node);
    return pg_verdict_text(guarded->pool, &guarded->tag, findings);
}

static struct pg_step_result conclude(const struct pg_guarded_step *guarded)
{
    struct pg_pool *pool = guarded->pool;
    pg_findings findings = guarded->report.findings;
    const struct pg_finding *refusal = pg_verdict_refusal(&guarded->tag, findings);
    pg_strings lines = guarded->checks.notices;
    if (refusal || (guarded->role == PG_ROLE_LAUNCH && findings.count)) {
        const char *text = announce(guarded, findings);
        PG_PUSH(pool, &lines, text);
    }

    struct pg_step_result result = {.exit_code = refusal ? refusal->reason->exit_code : 0,
                                    .text = pg_join(pool, lines, "\n"),
                                    .variables = pg_identify_admission_variables(guarded)};
    pg_pairs_add(pool, &result.variables, PG_ENV_PROFILE, guarded->tag.profile);
    if (!guarded->tag.observe)
        PG_EACH (variable, guarded->checks.variables)
            PG_PUSH(pool, &result.variables, *variable);
    result.idle_after = guarded->checks.idle_after;
    result.max_idle = guarded->tag.observe ? 0 : guarded->checks.max_idle;
    if (guarded->role != PG_ROLE_LAUNCH)
        return result;
    result.if_restarted = text_if_restarted(guarded);
    result.report = guarded->report;
    result.report_is_owed = guarded->report_is_owed;
    result.report_is_stored = guarded->report_is_stored;
    result.timeout = guarded->checks.timeout;
    result.started_at = guarded->io->now();
    /* Backfill may have cut its time limit to less than that. */
    pg_millis left = (guarded->info.end_time - guarded->info.read_at) * PG_SECOND;
    if (!guarded->info.end_time || left > guarded->checks.min_run_time)
        result.min_run_time = guarded->checks.min_run_time;
    return result;
}

/* For what seems a pilot of srun or salloc alone, whose tag could not be read. */
static struct pg_step_result refuse_unread(const struct pg_guarded_step *guarded)
{
    pg_findings findings = {0};
    pg_add_finding(guarded->pool, &findings, PG_STATE_UNKNOWN,
                   "%s cannot read job %u to check its state: %s", guarded->step->node,
                   guarded->step->job.job_id, guarded->io->error.message)
        ->remedy = "Run it again when slurmctld answers.";
    return (struct pg_step_result){PG_EXIT_UNKNOWN, .text = announce(guarded, findings)};
}

/* False if the step must be checked again. */
static bool decide(struct pg_guarded_step *guarded, bool checks_were_slow)
{
    if (must_check_again(guarded))
        return false;
    guarded->job_has_ended = guarded->job_has_ended || was_preempted(guarded, checks_were_slow);
    if (guarded->job_has_ended)
        return true;
    if (guarded->role == PG_ROLE_LAUNCH) {
        if (pg_admit_launch(guarded))
            return true;
        guarded->role = PG_ROLE_STEP;
        guarded->report.message.launch = guarded->io->random();
        return false;
    }
    if (guarded->role == PG_ROLE_FOLLOWER && !guarded->tag.observe)
        pg_follow_leader(guarded);
    pg_admit_step(guarded);
    return true;
}

/* Adds what the node's own files know of an earlier start. */
static void recall_start(struct pg_guarded_step *guarded)
{
    if (!pg_outbox_knows_start(guarded->io, &guarded->report))
        return;
    if (!guarded->step->is_batch) {
        guarded->role = PG_ROLE_STEP;
        guarded->node_is_checked = true;
    } else if (!pg_tag_has_start_mark(&guarded->tag)) {
        guarded->tag.started = guarded->step->node;
    }
}

static struct pg_step_result judge(struct pg_guarded_step *guarded)
{
    recall_start(guarded);
    for (;; pg_checks_open(guarded, false)) {
        pg_deadline slow_at = pg_io_deadline_in(guarded->io, SLOW_CHECKS_MS);
        run_checks(guarded, false);
        if (guarded->checks.mode == PG_MODE_OFF)
            return (struct pg_step_result){0};
        if (decide(guarded, !pg_io_left_ms(guarded->io, slow_at)))
            break;
    }
    /* The signal of a cancel does not reach a task that has yet to start, so it would run on. */
    if (guarded->job_has_ended)
        return (struct pg_step_result){PG_EXIT_FORBIDDEN,
                                       .text = "pilotguard: the job was ended during its checks"};
    if (!guarded->is_off)
        return conclude(guarded);
    if (guarded->report.message.step)
        pg_follow_release(guarded);
    return (struct pg_step_result){.variables = pg_identify_admission_variables(guarded)};
}

struct pg_step_result pg_guard_step(struct pg_io *io, const struct pg_step *step)
{
    struct pg_guarded_step guarded = {io->pool, io, step, .began_at = io->date()};
    bool guess = pg_identify_trigger(step) == PG_TRIGGER_GUESS;
    expect_judgement(&guarded);
    bool is_admitted = pg_identify_admitted(&guarded);
    if (!is_admitted && !guess)
        io->ask_early(io, &(struct pg_rpc){PG_RPC_LOAD, .job_id = step->job.job_id});
    if (!pg_checks_open(&guarded, guess))
        return (struct pg_step_result){0};
    expect_judgement(&guarded);
    if (is_admitted || pg_identify_pilot(&guarded))
        return judge(&guarded);
    if (!step->is_batch && !guarded.has_info && guarded.checks.may_need_state)
        return refuse_unread(&guarded);
    return (struct pg_step_result){0};
}

struct pg_step_result pg_guard_unforked(struct pg_io *io, const struct pg_step *step)
{
    struct pg_guarded_step guarded = {io->pool, io, step, .began_at = io->date()};
    struct pg_report *report = &guarded.report;
    pg_checks_open(&guarded, false);
    pg_checks_await_config(&guarded);
    /* Only the info has the names of the files. */
    struct pg_retry retry = {pg_io_deadline_in(io, guarded.checks.timeout), 0};
    bool is_pilot = pg_identify_pilot(&guarded);
    while (!guarded.has_info && pg_io_retry(io, &retry))
        is_pilot = pg_identify_pilot(&guarded);
    if (!is_pilot || !guarded.info.exists || guarded.info.has_ended)
        return (struct pg_step_result){0};
    guarded.role = PG_ROLE_STEP;
    guarded.checks.deadline = pg_io_deadline_in(io, guarded.checks.timeout);
    run_checks(&guarded, true);
    if (!pg_findings_error(report->findings))
        return (struct pg_step_result){0};

    /* The pilot did not start, even if it was only observed. */
    bool observe = guarded.tag.observe;
    guarded.tag.observe = false;
    announce(&guarded, report->findings);
    report->tag = guarded.tag;
    pg_verdict_mark(io->pool, &report->tag, report->findings, step->node);
    report->tag.observe = observe;
    return (struct pg_step_result){
        .report = *report, .report_is_owed = true, .report_is_stored = pg_outbox_store(io, report)};
}
