/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/step_end.h"

#include <signal.h>
#include <sys/wait.h>

#include "base/pairs_codec.h"
#include "core/verdict.h"
#include "os/random.h"
#include "slurm/daemon.h"
#include "spank/outbox_client.h"
#include "spank/report_send.h"

/* How long a job stays for a controller that has its verdict, but cannot write the tag yet. */
#define LONGEST_WAIT_FOR_TAG_MS (2 * PG_MINUTE)
/* slurmd prunes the outbox too, but only once it has been restarted with the plugin. */
#define ENDS_PER_PRUNING 256
#define SIGNALLED 128 /* + the signal, in a shell's exit code */

struct ending {
    struct pg_pool *pool;
    struct pg_outbox_client outbox;
    bool wait;
    pg_millis timeout; /* of one attempt */
};

struct attempt {
    struct pg_rpc rpc;
    struct pg_report report;
    pg_millis timeout;
    struct pg_sent sent;
};

static void send_in(struct pg_pool *scratch, void *context)
{
    struct attempt *attempt = context;
    attempt->rpc = pg_rpc_open(scratch);
    attempt->sent =
        pg_report_send(&attempt->rpc, &attempt->report, NULL, pg_deadline_in(attempt->timeout));
    if (pg_report_is_settled(attempt->sent) && attempt->sent.reply.answer == PG_ANSWER_BLOCKED)
        pg_daemon_log(PG_LOG_INFO,
                      pg_format(scratch, "dropped a report of job %u: %s",
                                attempt->report.message.job_id, attempt->rpc.error.message));
}

/* Each attempt has its own memory, since there may be days of them. */
static struct pg_sent send_once(const struct ending *ending, const struct pg_report *report)
{
    struct pg_pool scratch = {0};
    struct attempt attempt = {.report = *report, .timeout = ending->timeout};
    attempt.report.findings.capacity = 0; /* so that adding one copies the list */
    pg_pool_try(&scratch, send_in, &attempt);
    pg_rpc_close(&attempt.rpc);
    pg_pool_clear(&scratch);
    return attempt.sent;
}

static void deliver(struct ending *ending, const struct pg_report *report, bool is_stored)
{
    pg_deadline give_up_at = pg_deadline_in(LONGEST_WAIT_FOR_TAG_MS);
    for (unsigned failures = 0;
         !is_stored || pg_outbox_client_may_hold(&ending->outbox, &report->message); failures++) {
        struct pg_sent sent = send_once(ending, report);
        if (pg_report_is_settled(sent)) {
            pg_outbox_client_remove(&ending->outbox, &report->message);
            return;
        }
        if (sent.reply.answer == PG_ANSWER_NONE || sent.reply.answer == PG_ANSWER_AGAIN)
            give_up_at = pg_deadline_in(LONGEST_WAIT_FOR_TAG_MS);
        if (!ending->wait || sent.job_has_ended || !pg_deadline_left_ms(give_up_at))
            return;
        pg_deadline_pause(give_up_at, pg_launch_retry_pause(failures, pg_random()));
    }
}

static void store_and_deliver(struct ending *ending, const struct pg_report *report)
{
    deliver(ending, report, pg_outbox_client_put(&ending->outbox, report));
}

static void report_refusal(struct ending *ending, struct pg_report report)
{
    pg_verdict_find_mark_unknown(ending->pool, &report.findings, report.message.job_id,
                                 report.message.node);
    report.message.starts = false;
    report.controller_silent = true;
    report.tag.launch = PG_LAUNCH_NONE;
    pg_verdict_mark(ending->pool, &report.tag, report.findings, report.message.node);
    store_and_deliver(ending, &report);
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
static void report_bad_end(struct ending *ending, struct pg_report report, pg_pairs result,
                           const struct pg_task_end *end)
{
    struct pg_pool *pool = ending->pool;
    pg_millis least = pg_pairs_get_number(result, PG_RESULT_MIN_RUN_TIME_MS, 0);
    pg_millis lasted =
        (end->at - pg_pairs_get_number(result, PG_RESULT_STARTED_AT_NS, 0)) / 1000000;
    bool is_short = lasted < least && !was_cancelled(end->wait_status);
    report.exit_code = report.message.is_shared ? 0 : code_of_own_failure(end->wait_status);
    if (!is_short && !report.exit_code)
        return;

    const char *how =
        report.exit_code ? pg_format(pool, " with exit code %u", report.exit_code) : "";
    report.run_time_s = report.exit_code ? (uint32_t)(lasted / PG_SECOND) : 0;
    report.message.moment = is_short ? PG_AT_END : PG_AT_FAILURE;
    report.findings = (pg_findings){0};
    pg_add_finding(
        pool, &report.findings, is_short ? PG_SHORT_RUN : PG_SCRIPT_FAILED,
        "the pilot ended on %s after %s%s%s", report.message.node, pg_format_duration(pool, lasted),
        how, is_short ? pg_concat(pool, "; MinRunTime is ", pg_format_duration(pool, least)) : "");
    store_and_deliver(ending, &report);
}

void pg_step_end(struct pg_pool *pool, pg_pairs result, const struct pg_task_end *end, bool wait)
{
    struct pg_report report;
    if (!pg_report_decode(pool, pg_pairs_nested(pool, result, PG_RESULT_REPORT), &report))
        return;
    struct pg_forked_call call = {.pool = pool};
    struct ending ending = {pool,
                            {.call = &call},
                            wait,
                            wait ? PG_SEND_TIMEOUT_MS
                                 : pg_pairs_get_number(result, PG_RESULT_TIMEOUT_MS, 0) / 4};
    if (end->refused_as_restarted)
        report_refusal(&ending, report);
    else if (pg_pairs_get_number(result, PG_RESULT_REPORT_IS_OWED, 0))
        deliver(&ending, &report, pg_pairs_get_number(result, PG_RESULT_REPORT_IS_STORED, 0));
    if (end->at && report.message.starts && !end->refused_as_restarted)
        report_bad_end(&ending, report, result, end);
    if (pg_random() % ENDS_PER_PRUNING == 0)
        pg_outbox_client_prune(&ending.outbox);
    pg_forked_call_close(&call);
}
