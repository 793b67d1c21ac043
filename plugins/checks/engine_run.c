/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/engine_run.h"

#include <errno.h>

#include "base/pairs_codec.h"
#include "os/cgroup.h"
#include "os/worker.h"

#define FACT "fact."
#define IS_QUEUED "is_queued"

/* A check that keeps the deadline itself gets this long to say what it was waiting for. */
#define GRACE_MS 50

struct run {
    const struct pg_check_row *row;
    struct pg_launch launch;
    pg_pairs facts;
};

static enum pg_queued relay_if_queued(struct pg_pool *pool, const struct pg_launch *launch,
                                      uint32_t job_id)
{
    return pg_check_ask_if_queued(pool, IS_QUEUED, launch->deadline, job_id);
}

enum pg_queued pg_check_ask_if_queued(struct pg_pool *pool, const char *key, pg_deadline deadline,
                                      uint32_t job_id)
{
    pg_pairs question = {0};
    pg_pairs answer;
    struct pg_error error;
    pg_pairs_add_number(pool, &question, key, job_id);
    if (!pg_channel_ask(pool, PG_WORKER_CHANNEL, question, &answer, deadline, &error))
        return PG_QUEUED_UNKNOWN;
    return (enum pg_queued)pg_pairs_get_number(answer, key, PG_QUEUED_UNKNOWN);
}

static void run_in_worker(struct pg_pool *pool, void *context)
{
    struct run *run = context;
    run->launch.job_is_queued = relay_if_queued;
    struct pg_check check = {pool, &run->launch, .facts = run->facts, .channel = PG_WORKER_CHANNEL};
    struct pg_error error;
    if (run->row->as_user && !pg_user_become(pool, &run->launch.user, &error))
        pg_find(pool, &check.findings, PG_CHECK_FAILED, "%s", error.message);
    else
        run->row->run(&check);

    pg_pairs message = {0};
    pg_findings_encode(pool, &message, check.findings);
    pg_pairs_nest(pool, &message, FACT, check.facts);
    pg_channel_send(pool, PG_WORKER_CHANNEL, message, PG_NEVER, &error);
}

/* False if the message asks for nothing. */
static bool serve_request(struct pg_pool *pool, const struct run *run,
                          const struct pg_worker *worker, pg_pairs message)
{
    const struct pg_launch *launch = &run->launch;
    uint32_t job_id = (uint32_t)pg_pairs_get_number(message, IS_QUEUED, 0);
    pg_pairs answer = {0};
    struct pg_error error;
    if (job_id)
        pg_pairs_add_number(pool, &answer, IS_QUEUED, launch->job_is_queued(pool, launch, job_id));
    else if (!pg_pairs_get(message, PG_CHECK_ENTER_JOB))
        return false;
    else if (!pg_cgroups_move(pool, launch->job_cgroups, worker->pid, &error))
        pg_pairs_add(pool, &answer, PG_CHECK_ENTER_JOB, error.message);
    pg_channel_send(pool, worker->channel, answer, launch->deadline, &error);
    return true;
}

/* Leaves the last word of the check in *last, and returns true if that was its result. */
static bool listen(struct pg_pool *pool, struct run *run, pg_pairs *last, struct pg_error *error)
{
    struct pg_worker worker = {0};
    pg_millis left = pg_deadline_left_ms(run->launch.deadline);
    if (!pg_worker_fork(pool, &worker, run_in_worker, run, error))
        return false;

    pg_deadline end = pg_deadline_in(left + GRACE_MS);
    pg_pairs message;
    bool finished = false;
    while (!finished && pg_channel_receive(pool, worker.channel, &message, end, error)) {
        if (serve_request(pool, run, &worker, message))
            continue;
        *last = message;
        finished = !pg_pairs_get(message, PG_CHECK_AWAITS);
    }
    pg_worker_kill(&worker);
    pg_worker_reap(&worker, 0); /* or init does, when this process ends in a moment */
    return finished;
}

static void report_no_answer(struct pg_pool *pool, const struct run *run, const char *awaited,
                             const struct pg_error *error, pg_findings *findings)
{
    const struct pg_launch *launch = &run->launch;
    struct pg_finding *finding =
        error->number == ETIMEDOUT
            ? pg_find(pool, findings, PG_CHECK_TIMEOUT, "%s gave no answer on %s within %s",
                      awaited ? awaited : run->row->what, launch->node,
                      pg_format_duration(pool, launch->config->launch_timeout))
            : pg_find(pool, findings, PG_CHECK_FAILED, "%s failed on %s: %s", run->row->what,
                      launch->node, error->message);
    if (run->row->is_advice)
        finding->severity = PG_WARNING;
}

void pg_engine_run_check(struct pg_pool *pool, const struct pg_check_row *row,
                         const struct pg_launch *launch, struct pg_launch_result *outcome)
{
    if (pg_deadline_left_ms(launch->deadline) == 0) {
        if (!row->is_advice)
            pg_find(pool, &outcome->findings, PG_CHECK_TIMEOUT, "no time was left for %s on %s",
                    row->what, launch->node);
        return;
    }
    struct run run = {row, *launch, outcome->facts};
    if (row->is_advice)
        run.launch.deadline = pg_deadline_in(pg_deadline_left_ms(launch->deadline) / 3);

    pg_pairs last = {0};
    struct pg_error error = {0};
    bool finished = listen(pool, &run, &last, &error);
    pg_findings findings = pg_findings_decode(pool, last);
    if (finished)
        outcome->facts = pg_pairs_nested(pool, last, FACT);
    else if (!pg_findings_error(findings))
        report_no_answer(pool, &run, pg_pairs_get(last, PG_CHECK_AWAITS), &error, &findings);
    PG_EACH (finding, findings)
        PG_PUSH(pool, &outcome->findings, *finding);
}
