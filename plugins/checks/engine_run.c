/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/engine_run.h"

#include <errno.h>
#include <poll.h>

#include "base/pairs_codec.h"
#include "launch/node/worker_protocol.h"
#include "os/cgroup.h"
#include "os/worker.h"

#define FACT "fact."

/* A check that keeps the deadline itself gets this long to say what it was waiting for. */
#define GRACE_MS 50

struct run {
    const struct pg_check_row *row;
    size_t part;
    struct pg_launch launch;
    pg_pairs facts; /* those known when it starts */

    bool is_held; /* until the first row has ended */
    struct pg_worker worker;
    pg_deadline kill_at;
    pg_pairs last_message;
    pg_findings findings;
};
typedef PG_LIST(struct run) run_list;

enum pg_queued pg_check_ask_if_queued(struct pg_pool *pool, const struct pg_launch *launch,
                                      uint32_t job_id, const char *submission)
{
    pg_pairs question = {0};
    pg_pairs answer;
    struct pg_error error;
    pg_pairs_add_number(pool, &question, PG_SAY_IS_QUEUED, job_id);
    pg_pairs_add(pool, &question, PG_SAY_SUBMISSION, submission);
    if (!pg_channel_ask(pool, PG_WORKER_CHANNEL, question, &answer, launch->deadline, &error))
        return PG_QUEUED_UNKNOWN;
    return (enum pg_queued)pg_pairs_get_number(answer, PG_SAY_IS_QUEUED, PG_QUEUED_UNKNOWN);
}

static void run_in_worker(struct pg_pool *pool, void *context)
{
    struct run *run = context;
    run->launch.job_is_queued = pg_check_ask_if_queued;
    struct pg_check check = {pool, &run->launch, run->part, .facts = run->facts,
                             .channel = PG_WORKER_CHANNEL};
    struct pg_error error;
    if (run->row->as_user && !pg_user_become(pool, &run->launch.user, &error))
        pg_add_finding(pool, &check.findings, PG_CHECK_FAILED, "%s", error.message);
    else
        run->row->run(&check);

    pg_pairs message = {0};
    pg_findings_encode(pool, &message, check.findings);
    size_t known = run->facts.count;
    if (check.facts.count > known)
        pg_pairs_nest(pool, &message, FACT,
                      (pg_pairs){check.facts.items + known, check.facts.count - known, 0});
    pg_channel_send(pool, PG_WORKER_CHANNEL, message, PG_NEVER, &error);
}

/* False if the message asks for nothing. */
static bool serve_request(struct pg_pool *pool, const struct run *run, pg_pairs message)
{
    const struct pg_worker *worker = &run->worker;
    const struct pg_launch *launch = &run->launch;
    uint32_t job_id = (uint32_t)pg_pairs_get_number(message, PG_SAY_IS_QUEUED, 0);
    pg_pairs answer = {0};
    struct pg_error error;
    if (job_id)
        pg_pairs_add_number(
            pool, &answer, PG_SAY_IS_QUEUED,
            launch->job_is_queued(pool, launch, job_id, pg_pairs_get(message, PG_SAY_SUBMISSION)));
    else if (!pg_pairs_get(message, PG_CHECK_ENTER_JOB))
        return false;
    else if (!pg_cgroups_move(pool, launch->job_cgroups, worker->pid, &error))
        pg_pairs_add(pool, &answer, PG_CHECK_ENTER_JOB, error.message);
    pg_channel_send(pool, worker->channel, answer, launch->deadline, &error);
    return true;
}

static void report_no_answer(struct pg_pool *pool, struct run *run, const struct pg_error *error)
{
    const struct pg_launch *launch = &run->launch;
    const char *awaited = pg_pairs_get(run->last_message, PG_CHECK_AWAITS);
    struct pg_finding *finding =
        error->number == ETIMEDOUT
            ? pg_add_finding(pool, &run->findings, PG_CHECK_TIMEOUT,
                             "%s gave no answer on %s within %s",
                             awaited ? awaited : run->row->what, launch->node,
                             pg_format_duration(pool, launch->config->launch_timeout))
            : pg_add_finding(pool, &run->findings, PG_CHECK_FAILED, "%s failed on %s: %s",
                             run->row->what, launch->node, error->message);
    if (run->row->is_advice)
        finding->severity = PG_WARNING;
}

/* `error` is NULL if its last message was its result. */
static void end(struct pg_pool *pool, struct run *run, const struct pg_error *error)
{
    pg_worker_kill(&run->worker);
    run->findings = pg_findings_decode(pool, run->last_message);
    if (error && !pg_findings_error(run->findings))
        report_no_answer(pool, run, error);
}

static void start(struct pg_pool *pool, struct run *run, pg_pairs facts)
{
    pg_millis left = pg_deadline_left_ms(run->launch.deadline);
    struct pg_error error;
    run->is_held = false;
    run->facts = facts;
    if (left == 0) {
        if (!run->row->is_advice)
            pg_add_finding(pool, &run->findings, PG_CHECK_TIMEOUT, "no time was left for %s on %s",
                           run->row->what, run->launch.node);
        return;
    }
    if (run->row->is_advice) {
        left /= 3;
        run->launch.deadline = pg_deadline_in(left);
    }
    run->kill_at = pg_deadline_in(left + GRACE_MS);
    if (!pg_worker_fork(pool, &run->worker, run_in_worker, run, &error))
        end(pool, run, &error);
}

/* Takes one message of a check that has sent one, or whose time is up. */
static void hear(struct pg_pool *pool, struct run *run, pg_pairs *facts)
{
    pg_pairs message;
    struct pg_error error;
    if (!pg_channel_receive(pool, run->worker.channel, &message, run->kill_at, &error)) {
        end(pool, run, &error);
        return;
    }
    if (serve_request(pool, run, message))
        return;
    run->last_message = message;
    if (pg_pairs_get(message, PG_CHECK_AWAITS))
        return;
    end(pool, run, NULL);
    pg_pairs_nest(pool, facts, "", pg_pairs_nested(pool, message, FACT));
}

/* `channels` has room for one of each run. False if none is running. */
static bool hear_any(struct pg_pool *pool, run_list runs, struct pollfd *channels, pg_pairs *facts)
{
    pg_deadline soonest = PG_NEVER;
    for (size_t i = 0; i < runs.count; i++) {
        const struct run *run = &runs.items[i];
        channels[i] = (struct pollfd){run->worker.running ? run->worker.channel : -1, POLLIN, 0};
        if (run->worker.running)
            soonest = pg_deadline_sooner(soonest, run->kill_at);
    }
    if (soonest == PG_NEVER)
        return false;
    poll(channels, runs.count, (int)pg_deadline_left_ms(soonest));
    for (size_t i = 0; i < runs.count; i++) {
        struct run *run = &runs.items[i];
        if (run->worker.running && (channels[i].revents || pg_deadline_left_ms(run->kill_at) == 0))
            hear(pool, run, facts);
    }
    return true;
}

static void release_held(struct pg_pool *pool, run_list runs, const struct pg_check_row *first,
                         pg_pairs facts)
{
    PG_EACH (run, runs)
        if (run->row == first && run->worker.running)
            return;
    PG_EACH (run, runs)
        if (run->is_held)
            start(pool, run, facts);
}

static run_list plan(struct pg_pool *pool, const struct pg_check_row *rows, size_t count,
                     const struct pg_launch *launch)
{
    run_list runs = {0};
    for (const struct pg_check_row *row = rows; row < rows + count; row++) {
        size_t parts = row->parts ? row->parts(launch) : row->applies(launch);
        for (size_t part = 0; part < parts; part++)
            PG_PUSH(pool, &runs,
                    (struct run){row, part, *launch,
                                 .is_held = row->follows_first && row->follows_first(launch)});
    }
    return runs;
}

void pg_engine_run_checks(struct pg_pool *pool, const struct pg_check_row *rows, size_t count,
                          const struct pg_launch *launch, struct pg_launch_result *outcome)
{
    run_list runs = plan(pool, rows, count, launch);
    struct pollfd *channels = pg_alloc(pool, runs.count, sizeof *channels);
    PG_EACH (run, runs)
        if (!run->is_held)
            start(pool, run, outcome->facts);
    do
        release_held(pool, runs, rows, outcome->facts);
    while (hear_any(pool, runs, channels, &outcome->facts));

    PG_EACH (run, runs) {
        pg_worker_reap(&run->worker, 0); /* or init does, when this process ends in a moment */
        PG_EACH (finding, run->findings)
            PG_PUSH(pool, &outcome->findings, *finding);
    }
}
