/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/node/finish.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/text.h"
#include "core/verdict.h"
#include "launch/node/identify.h"
#include "launch/node/outbox.h"
#include "launch/node/send.h"

/* How long a job stays for a controller that has its verdict, but cannot write the tag yet. */
#define LONGEST_WAIT_FOR_TAG_MS (2 * PG_MINUTE)
/* slurmd prunes the outbox too, but only once it has been restarted with the plugin. */
#define ENDS_PER_PRUNING 256
/* How long a failed pilot keeps its slot, while those that wait are steered away from it. */
#define LONGEST_LINGERING_MS (30 * PG_SECOND)
#define SIGNALLED 128 /* + the signal, in a shell's exit code */

struct delivery {
    struct pg_io *io;
    bool wait;
    pg_millis timeout; /* of one attempt */
    struct pg_report report;
    bool is_stored;

    bool is_over;
    struct pg_sent sent;
};

static void attempt(struct pg_pool *scratch, void *context)
{
    struct delivery *delivery = context;
    struct pg_io *io = delivery->io;
    struct pg_report report = delivery->report;
    report.findings.capacity = 0; /* so that adding one copies the list */
    delivery->is_over = delivery->is_stored && !pg_outbox_may_hold(io, &report);
    if (delivery->is_over)
        return;
    delivery->sent = pg_send_report(io, &report, NULL, pg_io_deadline_in(io, delivery->timeout));
    delivery->is_over = pg_sent_is_settled(delivery->sent);
    if (!delivery->is_over)
        return;
    if (delivery->sent.reply.answer == PG_ANSWER_BLOCKED)
        io->log(PG_LOG_INFO, pg_format(scratch, "dropped a report of job %u: %s",
                                       report.message.job_id, io->error.message));
    pg_outbox_drop(io, &report);
}

static bool is_preempted(struct pg_io *io, uint32_t job_id, pg_deadline deadline)
{
    struct pg_job_info info;
    return pg_identify_load(io, job_id, deadline, &info) && info.is_preempted;
}

/*
 * A node refuses faster than a queue can be steered, and Slurm would send it the next pilot. The
 * question always repeats the launch's report. That of an end may have been dropped as a cancel's,
 * and the controller would take it for news. A job that preempts the pilot must not wait for this.
 */
static void linger(const struct delivery *delivery, const char *failure)
{
    struct pg_io *io = delivery->io;
    struct pg_report report = delivery->report;
    struct pg_retry retry = {pg_io_deadline_in(io, LONGEST_LINGERING_MS), 0};
    const struct pg_reason *reason = pg_reason_named(failure);
    if (!delivery->wait || report.tag.observe || report.controller_silent || !reason ||
        reason->scope == PG_OF_JOB)
        return;
    report.lingers = true;
    while (pg_send_trial(io, &report, retry.deadline).answer == PG_ANSWER_AGAIN &&
           pg_io_retry(io, &retry) && !is_preempted(io, report.message.job_id, retry.deadline))
        continue;
}

/* False if it gave up, or had nothing to tell after all. */
static bool deliver(struct delivery delivery)
{
    struct pg_io *io = delivery.io;
    struct pg_retry retry = {pg_io_deadline_in(io, LONGEST_WAIT_FOR_TAG_MS), 0};
    for (;; pg_io_retry(io, &retry)) {
        pg_io_attempt(io, attempt, &delivery);
        enum pg_answer answer = delivery.sent.reply.answer;
        if (answer == PG_ANSWER_NONE || answer == PG_ANSWER_AGAIN)
            retry.deadline = pg_io_deadline_in(io, LONGEST_WAIT_FOR_TAG_MS);
        if (delivery.is_over || !delivery.wait || delivery.sent.job_has_ended ||
            !pg_io_left_ms(io, retry.deadline))
            return delivery.is_over && !delivery.sent.is_dropped;
    }
}

static bool store_and_deliver(struct delivery delivery)
{
    delivery.is_stored = pg_outbox_store(delivery.io, &delivery.report);
    return deliver(delivery);
}

static void report_refusal(struct delivery delivery)
{
    struct pg_pool *pool = delivery.io->pool;
    struct pg_report *report = &delivery.report;
    pg_verdict_find_mark_unknown(pool, &report->findings, report->message.job_id,
                                 report->message.node);
    report->message.starts = false;
    report->controller_silent = true;
    report->tag.launch = PG_LAUNCH_NONE;
    pg_verdict_mark(pool, &report->tag, report->findings, report->message.node);
    store_and_deliver(delivery);
}

static bool was_cancelled(int status)
{
    return WIFSIGNALED(status) && (WTERMSIG(status) == SIGTERM || WTERMSIG(status) == SIGKILL);
}

/* As a shell gives it. 0 also for a signal that somebody sent, even if a shell passed that on. */
static uint32_t code_of_own_failure(int status)
{
    static const int faults[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS};
    static const int requests[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2, SIGXCPU};
    int code = WIFEXITED(status) ? WEXITSTATUS(status) : 0;
    for (size_t i = 0; i < PG_COUNT(faults); i++)
        if (WIFSIGNALED(status) && WTERMSIG(status) == faults[i])
            code = SIGNALLED + faults[i];
    for (size_t i = 0; i < PG_COUNT(requests); i++)
        if (code == SIGNALLED + requests[i])
            code = 0;
    return (uint32_t)code;
}

/* A healthy pilot's end costs no request. */
static void report_bad_end(const struct delivery *launch, const struct pg_step_result *result,
                           const struct pg_task_end *end)
{
    struct delivery delivery = *launch;
    struct pg_pool *pool = delivery.io->pool;
    struct pg_report *report = &delivery.report;
    pg_millis least = result->min_run_time;
    pg_millis lasted = (end->at - result->started_at) / PG_NS_PER_MS;
    bool is_short = lasted < least && !was_cancelled(end->wait_status);
    report->exit_code = report->message.is_shared ? 0 : code_of_own_failure(end->wait_status);
    if (!is_short && !report->exit_code)
        return;

    const char *how =
        report->exit_code ? pg_format(pool, " with exit code %u", report->exit_code) : "";
    report->run_time_s = report->exit_code ? (uint32_t)(lasted / PG_SECOND) : 0;
    report->message.moment = is_short ? PG_AT_END : PG_AT_FAILURE;
    report->findings = (pg_findings){0};
    pg_add_finding(pool, &report->findings, is_short ? PG_SHORT_RUN : PG_SCRIPT_FAILED,
                   "the pilot ended on %s after %s%s%s", report->message.node,
                   pg_format_duration(pool, lasted), how,
                   is_short ? pg_concat(pool, "; MinRunTime is ", pg_format_duration(pool, least))
                            : "");
    if (store_and_deliver(delivery))
        linger(launch, pg_report_end_reason(report));
}

void pg_finish_launch(struct pg_io *io, const struct pg_step_result *result,
                      const struct pg_task_end *end, bool wait)
{
    if (!result->report.message.launch)
        return;
    struct delivery delivery = {io, wait, wait ? PG_SEND_TIMEOUT_MS : result->timeout / 4,
                                result->report, .is_stored = result->report_is_stored};
    if (end->refused_as_restarted)
        report_refusal(delivery);
    else if (!result->report_is_owed || deliver(delivery))
        linger(&delivery, result->report.tag.reason);
    if (end->at && result->report.message.starts && !end->refused_as_restarted)
        report_bad_end(&delivery, result, end);
    if (io->random() % ENDS_PER_PRUNING == 0)
        pg_outbox_tidy(io);
}
