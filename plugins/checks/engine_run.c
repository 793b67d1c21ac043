/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/engine_run.h"

#include <errno.h>
#include <poll.h>

#include "base/pairs_codec.h"
#include "checks/blame.h"
#include "checks/runner.h"

/* A check that keeps the deadline itself gets this long to say what it was waiting for. */
#define GRACE_MS 50
/* Checks are kept waiting for this long before another runner is forked for them. */
#define PATIENCE_MS 25

struct run {
    struct pg_task task;
    const char *subject;
    bool is_declared, needs_token, runs_program;
    enum {
        WAITING,
        RUNNING,
        ENDED
    } stage;
    pg_pairs last_message;
    pg_findings findings;
};

struct slot {
    struct pg_runner runner;
    struct run *run; /* NULL while it is idle, or has no process */
    pg_deadline kill_at;
};

struct engine {
    struct pg_pool *pool;
    const struct pg_launch *launch;
    pg_pairs *facts;
    PG_LIST(struct run) runs;
    struct slot slots[PG_MOST_RUNNERS];
    pg_millis patience;
    pg_deadline next_fork_at;
};

static void find_no_answer(struct engine *engine, struct run *run, const struct pg_error *error)
{
    struct pg_pool *pool = engine->pool;
    const struct pg_launch *launch = engine->launch;
    const struct pg_check_row *row = run->task.row;
    const char *awaited = pg_pairs_get(run->last_message, PG_CHECK_AWAITS);
    struct pg_finding *finding =
        error->number == ETIMEDOUT
            ? pg_add_finding(pool, &run->findings, PG_CHECK_TIMEOUT,
                             "%s gave no answer on %s within %s", awaited ? awaited : row->what,
                             launch->node, pg_format_duration(pool, launch->config->launch_timeout))
            : pg_add_finding(pool, &run->findings, PG_CHECK_FAILED, "%s failed on %s: %s",
                             row->what, launch->node, error->message);
    if (row->is_advice)
        finding->severity = PG_WARNING;
}

static void dismiss(struct slot *slot)
{
    pg_worker_kill(&slot->runner.worker);
    pg_worker_reap(&slot->runner.worker, 0); /* or init does, when this process ends in a moment */
    slot->runner = (struct pg_runner){0};
}

/* `error` is NULL if its last message was its result. */
static void end(struct engine *engine, struct slot *slot, const struct pg_error *error)
{
    struct run *run = slot->run;
    slot->run = NULL;
    run->stage = ENDED;
    if (error || run->runs_program)
        dismiss(slot);
    run->findings = pg_findings_decode(engine->pool, run->last_message);
    if (error && run->task.row->is_chore)
        pg_pairs_add(engine->pool, engine->facts, PG_FACT_CHORE_UNDONE, error->message);
    else if (error && !pg_findings_error(run->findings))
        find_no_answer(engine, run, error);
    /* Inside the job's cgroups, a runner that dies may have met the job's own memory limit. */
    bool spares_node = (error && error->number != ETIMEDOUT && run->runs_program) ||
                       pg_pairs_get(run->last_message, PG_CHECK_SPARES_NODE);
    pg_blame_findings(engine->launch, run->is_declared && !spares_node, &run->findings);
}

static void start(struct engine *engine, struct slot *slot, struct run *run, pg_millis left)
{
    if (run->task.row->is_chore)
        left /= 5;
    else if (run->task.row->is_advice)
        left /= 3;
    run->task.deadline = pg_deadline_sooner(engine->launch->deadline, pg_deadline_in(left));
    if (run->needs_token)
        run->task.facts = *engine->facts;
    run->stage = RUNNING;
    slot->run = run;
    slot->kill_at = pg_deadline_in(left + GRACE_MS);
    if (!slot->runner.worker.running && !run->runs_program)
        engine->next_fork_at = pg_deadline_in(engine->patience);
    struct pg_error error;
    if (!pg_runner_give(engine->pool, &slot->runner, engine->launch, &run->task, &error))
        end(engine, slot, &error);
}

/* It blames no node, since the checks that took the time may have been the job's own. */
static void give_up(struct engine *engine, struct run *run)
{
    run->stage = ENDED;
    if (!run->task.row->is_advice)
        pg_add_finding(engine->pool, &run->findings, PG_CHECK_TIMEOUT,
                       "no time was left for %s on %s", run->subject, engine->launch->node);
}

static bool awaits_token(const struct engine *engine, const struct run *run)
{
    for (const struct run *earlier = engine->runs.items; run->needs_token && earlier < run;
         earlier++)
        if (earlier->task.row->finds_token && earlier->stage != ENDED)
            return true;
    return false;
}

/* An idle runner, or room for a new one if that is called for; or NULL. */
static struct slot *slot_for(struct engine *engine, const struct run *run)
{
    struct slot *empty = NULL;
    bool one_will_be_idle = false;
    for (struct slot *slot = engine->slots; slot < engine->slots + PG_MOST_RUNNERS; slot++) {
        if (!slot->runner.worker.running)
            empty = slot;
        else if (slot->run)
            one_will_be_idle |= !slot->run->runs_program;
        else if (run->task.row->as_user || !slot->runner.is_user)
            return slot;
    }
    /* A program is never quick, and will use up a runner anyway. */
    bool forks =
        run->runs_program || !one_will_be_idle || pg_deadline_left_ms(engine->next_fork_at) == 0;
    return forks ? empty : NULL;
}

static void start_waiting(struct engine *engine, bool declared)
{
    PG_EACH (run, engine->runs) {
        if (run->stage != WAITING || run->is_declared != declared || awaits_token(engine, run))
            continue;
        pg_millis left = pg_deadline_left_ms(engine->launch->deadline);
        struct slot *slot = slot_for(engine, run);
        if (left == 0)
            give_up(engine, run);
        else if (slot)
            start(engine, slot, run, left);
    }
}

/* Takes one message of a runner that has sent one, or whose time is up. */
static void hear(struct engine *engine, struct slot *slot)
{
    struct pg_pool *pool = engine->pool;
    pg_pairs message;
    struct pg_error error;
    if (!pg_channel_receive(pool, slot->runner.worker.channel, &message, slot->kill_at, &error)) {
        end(engine, slot, &error);
        return;
    }
    struct pg_launch launch = *engine->launch;
    launch.deadline = slot->run->task.deadline;
    if (pg_runner_serve(pool, &slot->runner, &launch, message))
        return;
    slot->run->last_message = message;
    if (pg_pairs_get(message, PG_CHECK_AWAITS))
        return;
    end(engine, slot, NULL);
    pg_pairs_nest(pool, engine->facts, "", pg_runner_facts(pool, message));
}

/* Waits for a message, a deadline, or the time to fork. */
static void hear_any(struct engine *engine)
{
    struct pollfd channels[PG_MOST_RUNNERS];
    pg_deadline soonest = PG_NEVER;
    for (size_t i = 0; i < PG_MOST_RUNNERS; i++) {
        const struct slot *slot = &engine->slots[i];
        channels[i] = (struct pollfd){slot->run ? slot->runner.worker.channel : -1, POLLIN, 0};
        if (slot->run)
            soonest = pg_deadline_sooner(soonest, slot->kill_at);
    }
    if (soonest == PG_NEVER)
        return;
    pg_millis left = pg_deadline_left_ms(soonest);
    poll(channels, PG_MOST_RUNNERS, (int)(left < engine->patience ? left : engine->patience));
    for (size_t i = 0; i < PG_MOST_RUNNERS; i++) {
        struct slot *slot = &engine->slots[i];
        if (slot->run && (channels[i].revents || pg_deadline_left_ms(slot->kill_at) == 0))
            hear(engine, slot);
    }
}

static bool holds(bool (*test)(const struct pg_launch *launch), const struct pg_launch *launch)
{
    return test && test(launch);
}

static void plan(struct engine *engine, const struct pg_check_row *rows,
                 const struct pg_check_row *row)
{
    const struct pg_launch *launch = engine->launch;
    struct run run = {.task = {rows, row, .facts = *engine->facts},
                      .subject = row->what,
                      .is_declared = holds(row->is_declared, launch),
                      .needs_token = holds(row->needs_token, launch),
                      .runs_program = holds(row->runs_program, launch)};
    if (holds(row->applies, launch))
        PG_PUSH(engine->pool, &engine->runs, run);
    pg_strings parts = row->parts ? row->parts(launch) : (pg_strings){0};
    for (; run.task.part < parts.count; run.task.part++) {
        run.subject = parts.items[run.task.part];
        run.is_declared = pg_blame_is_declared(launch, run.subject);
        PG_PUSH(engine->pool, &engine->runs, run);
    }
}

static bool has_work(const struct engine *engine)
{
    PG_EACH (run, engine->runs)
        if (run->stage != ENDED)
            return true;
    return false;
}

void pg_engine_run_checks(struct pg_pool *pool, const struct pg_check_row *rows, size_t count,
                          const struct pg_launch *launch, struct pg_launch_result *outcome)
{
    /* However short the time, every runner can be at work within a quarter of it. */
    pg_millis share = pg_deadline_left_ms(launch->deadline) / 4 / PG_MOST_RUNNERS + 1;
    struct engine engine = {pool, launch, &outcome->facts,
                            .patience = share < PATIENCE_MS ? share : PATIENCE_MS};
    for (size_t i = 0; i < count; i++)
        plan(&engine, rows, &rows[i]);
    while (has_work(&engine)) {
        /* The site's come first, so that a job's own cannot crowd them out. */
        start_waiting(&engine, true);
        start_waiting(&engine, false);
        hear_any(&engine);
    }

    for (size_t i = 0; i < PG_MOST_RUNNERS; i++)
        dismiss(&engine.slots[i]);
    PG_EACH (run, engine.runs)
        PG_EACH (finding, run->findings)
            PG_PUSH(pool, &outcome->findings, *finding);
}
