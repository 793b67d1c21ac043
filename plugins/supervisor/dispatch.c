/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "supervisor/dispatch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "base/text.h"

/* No wait overruns its deadline by this much unless the daemon itself was stopped. */
#define STOPPED_MS 250
/* Calls are postponed for so long before a stopgap serves, which is enough for most loads. */
#define STOPGAP_WAIT_MS PG_SECOND
/* A spare is made anew after so long, and at once after a slow call, which may have filled a cache.
 */
#define COPY_INTERVAL_MS (10 * PG_SECOND)
#define SLOW_CALL_MS 50
#define TOO_LITTLE_TIME "had too little time, after other jobs"
#define HELD_UP "gave no answer in time, and hardly ran: the machine or the name service is busy"

struct attempt {
    struct pg_dispatch *dispatch;
    struct pg_turn *turn;
    pg_deadline began, deadline;
    enum pg_turn_outcome outcome;
    bool is_rationed, has_waited; /* so it has less than its whole time */
    bool was_stopped, out_of_memory;
    bool wants_copy;
    struct pg_dispatch_worker *copy;
};

static pg_millis since(pg_deadline moment)
{
    return (pg_clock_now_ns() - moment) / PG_NS_PER_MS;
}

/* Down to `ask`, the functions need the lock to be held. */

/* False at the deadline. */
static bool wait_for(struct pg_dispatch *dispatch, pthread_cond_t *condition, pg_deadline deadline)
{
    struct timespec until = {deadline / 1000000000, deadline % 1000000000};
    return pthread_cond_timedwait(condition, &dispatch->lock, &until) == 0;
}

static void request_maintenance(struct pg_dispatch *dispatch)
{
    dispatch->needs_maintenance = true;
    pthread_cond_signal(&dispatch->maintenance_due);
}

/* A worker ends by itself when its channel does. */
static void retire(struct pg_dispatch *dispatch, struct pg_dispatch_worker *worker)
{
    if (worker->process->running)
        shutdown(worker->process->channel, SHUT_RDWR);
    worker->next = dispatch->retired;
    dispatch->retired = worker;
    request_maintenance(dispatch);
}

static void replace_ready(struct pg_dispatch *dispatch, struct pg_dispatch_worker *worker)
{
    while (dispatch->ready) {
        struct pg_dispatch_worker *old = dispatch->ready;
        dispatch->ready = old->next;
        retire(dispatch, old);
    }
    dispatch->ready = worker;
}

/* The first of the ready workers has just become the one to serve. */
static void note_takeover(struct pg_dispatch *dispatch)
{
    dispatch->copy_due_at = 0;
    if (dispatch->ready && dispatch->ready->is_stopgap) {
        dispatch->needs_load = true;
        dispatch->stopgap_serves_at = pg_deadline_in(STOPGAP_WAIT_MS);
    }
}

static bool turn_away(struct attempt *attempt, enum pg_turn_outcome outcome, const char *excuse)
{
    attempt->outcome = outcome;
    attempt->turn->excuse = excuse;
    return false;
}

/* Any later, and a sound worker would be killed for lack of time. */
static pg_deadline last_start(const struct attempt *attempt)
{
    int64_t need_ns = pg_breaker_usual_need(&attempt->dispatch->breaker) * PG_NS_PER_MS;
    int64_t least_ns = (attempt->deadline - attempt->began) / 4;
    return attempt->deadline - (need_ns > least_ns ? need_ns : least_ns);
}

static bool await_worker(struct attempt *attempt)
{
    struct pg_dispatch *dispatch = attempt->dispatch;
    uint64_t source = attempt->turn->source;
    for (bool is_late = false;;) {
        pg_deadline now = pg_clock_now_ns();
        bool is_busy = dispatch->serving;
        if (pg_breaker_skips(&dispatch->breaker, source, now))
            return turn_away(attempt, PG_TURN_SKIPPED, NULL);
        if (!is_busy && dispatch->ready && !is_late)
            return now >= dispatch->stopgap_serves_at ||
                   turn_away(attempt, PG_TURN_POSTPONED, "is being loaded again");
        if (!dispatch->health.loaded_at && dispatch->error && !dispatch->error_may_pass)
            return turn_away(attempt, PG_TURN_UNLOADED, NULL);
        if (is_late && (is_busy || dispatch->ready))
            return turn_away(attempt, PG_TURN_CROWDED_OUT, "was busy with another job");
        if (is_late)
            return turn_away(attempt, PG_TURN_POSTPONED,
                             dispatch->health.loaded_at ? "has yet to get a new worker"
                                                        : "is still loading");
        pg_deadline until = last_start(attempt);
        if (!is_busy)
            until = pg_deadline_sooner(
                until, pg_deadline_in(pg_breaker_spare_time(&dispatch->breaker, source, now)));
        is_late = !wait_for(dispatch, &dispatch->worker_ready, until) ||
                  pg_clock_now_ns() > last_start(attempt);
        if (is_late && !is_busy)
            pg_breaker_note_wait(&dispatch->breaker, now, pg_clock_now_ns());
    }
}

static bool acquire_worker(struct attempt *attempt)
{
    struct pg_dispatch *dispatch = attempt->dispatch;
    struct pg_turn *turn = attempt->turn;
    if (!await_worker(attempt))
        return false;
    pg_deadline now = pg_clock_now_ns();
    if (now >= attempt->deadline)
        return turn_away(attempt, PG_TURN_CROWDED_OUT, TOO_LITTLE_TIME);
    pg_millis allowed = pg_breaker_allowance(&dispatch->breaker, turn->source, turn->timeout, now);
    if (!allowed)
        return turn_away(attempt, PG_TURN_POSTPONED, "keeps running away, and is being spared");
    turn->deadline = pg_deadline_sooner(attempt->deadline, now + allowed * PG_NS_PER_MS);
    attempt->is_rationed = allowed < turn->timeout;
    attempt->has_waited = turn->waited + since(attempt->began) > turn->timeout / 4;
    turn->worker = dispatch->serving = dispatch->ready;
    dispatch->ready = turn->worker->next;
    dispatch->serving_is_stale = false;
    attempt->wants_copy = dispatch->copy && (!dispatch->ready || now >= dispatch->copy_due_at);
    return true;
}

static bool timed_out(const struct attempt *attempt)
{
    return attempt->outcome == PG_TURN_TIMED_OUT || attempt->outcome == PG_TURN_HELD_UP;
}

static void tell_breaker(struct attempt *attempt, pg_millis took)
{
    struct pg_breaker *breaker = &attempt->dispatch->breaker;
    struct pg_turn *turn = attempt->turn;
    /* A sound call that began late is no runaway. One that follows a runaway is rationed. */
    bool began_late = timed_out(attempt) && attempt->has_waited && !attempt->is_rationed;
    if (attempt->outcome == PG_TURN_ANSWERED) {
        pg_breaker_note_answer(breaker, turn->source, took);
    } else if (attempt->outcome != PG_TURN_MISSED && !attempt->was_stopped && !began_late) {
        pg_breaker_note_loss(breaker, took, pg_clock_now_ns());
        turn->has_tripped = pg_breaker_note_runaway(breaker, turn->source, pg_clock_now_ns());
        /* What holds up a source's calls again and again, as a dead server does, is a failure. */
        if (timed_out(attempt) && pg_breaker_skips(breaker, turn->source, pg_clock_now_ns()))
            attempt->outcome = PG_TURN_TIMED_OUT;
    }
}

static void release_worker(struct attempt *attempt, pg_millis took)
{
    struct pg_dispatch *dispatch = attempt->dispatch;
    struct pg_dispatch_worker *worker = dispatch->serving;
    dispatch->serving = NULL;
    pthread_cond_broadcast(&dispatch->worker_ready);
    if (dispatch->serving_is_stale) {
        retire(dispatch, worker);
        if (attempt->copy)
            retire(dispatch, attempt->copy);
        return;
    }
    if (attempt->copy) {
        replace_ready(dispatch, attempt->copy);
        dispatch->copy_due_at = pg_deadline_in(COPY_INTERVAL_MS);
    }
    if (dispatch->has_breaker)
        tell_breaker(attempt, took);
    if (attempt->outcome == PG_TURN_ANSWERED) {
        worker->next = dispatch->ready;
        dispatch->ready = worker;
        dispatch->copy_due_at = took > SLOW_CALL_MS ? 0 : dispatch->copy_due_at;
    } else {
        retire(dispatch, worker);
        note_takeover(dispatch);
        /* A copy has all the leaks and the damage that its original had. */
        dispatch->needs_load |= dispatch->copy && attempt->outcome == PG_TURN_SPOILED;
    }
}

static void ask(struct pg_pool *pool, void *context)
{
    struct attempt *attempt = context;
    struct pg_turn *turn = attempt->turn;
    if (attempt->wants_copy)
        attempt->copy = attempt->dispatch->copy(turn->worker, turn->deadline);
    attempt->outcome = turn->ask(pool, turn);
}

static void try_next_worker(struct pg_pool *pool, struct attempt *attempt)
{
    struct pg_dispatch *dispatch = attempt->dispatch;
    pthread_mutex_lock(&dispatch->lock);
    pg_deadline arrived = pg_clock_now_ns();
    bool has_worker = acquire_worker(attempt);
    pthread_mutex_unlock(&dispatch->lock);
    attempt->turn->waited += since(arrived);
    if (!has_worker)
        return;

    pg_deadline began = pg_clock_now_ns();
    /* Without memory it stays so, and a worker in the middle of an exchange is not used again. */
    attempt->outcome = PG_TURN_MISSED;
    attempt->copy = NULL;
    attempt->out_of_memory = !pg_pool_try(pool, ask, attempt);
    attempt->was_stopped = since(attempt->turn->deadline) > STOPPED_MS;
    pthread_mutex_lock(&dispatch->lock);
    release_worker(attempt, since(began));
    pthread_mutex_unlock(&dispatch->lock);
}

static struct attempt make_attempt(struct pg_pool *pool, struct pg_dispatch *dispatch,
                                   struct pg_turn *turn)
{
    pg_millis waited = turn->waited;
    struct attempt attempt = {dispatch, turn, pg_clock_now_ns(),
                              pg_deadline_in(turn->timeout - turn->spent),
                              .outcome = PG_TURN_MISSED};
    while (attempt.outcome == PG_TURN_MISSED && !attempt.out_of_memory)
        try_next_worker(pool, &attempt);
    /* As a failure, it could let through a job that the worker would have caught. */
    if (attempt.out_of_memory)
        pg_pool_run_out(pool);
    if (attempt.was_stopped)
        turn->waited = waited;
    else
        turn->spent += since(attempt.began);
    return attempt;
}

enum pg_turn_outcome pg_dispatch_take_turn(struct pg_pool *pool, struct pg_dispatch *dispatch,
                                           struct pg_turn *turn)
{
    struct attempt attempt = make_attempt(pool, dispatch, turn);
    if (attempt.was_stopped && attempt.outcome != PG_TURN_ANSWERED)
        attempt = make_attempt(pool, dispatch, turn);
    if (timed_out(&attempt) && (attempt.is_rationed || attempt.has_waited))
        turn_away(&attempt, PG_TURN_CROWDED_OUT, TOO_LITTLE_TIME);
    if (attempt.outcome == PG_TURN_HELD_UP)
        turn->excuse = HELD_UP;
    return attempt.outcome;
}

void pg_dispatch_count_failure(struct pg_dispatch *dispatch)
{
    struct pg_lua_health *health = &dispatch->health;
    time_t now = time(NULL);
    pthread_mutex_lock(&dispatch->lock);
    health->recent_failures =
        now - health->failed_at < PG_FAILURES_RECENT_S ? health->recent_failures + 1 : 1;
    health->failed_at = now;
    pthread_mutex_unlock(&dispatch->lock);
}

void pg_dispatch_init(struct pg_dispatch *dispatch)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&dispatch->worker_ready, &attributes);
    pthread_cond_init(&dispatch->maintenance_due, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&dispatch->lock, NULL);
}

void pg_dispatch_finish(struct pg_dispatch *dispatch)
{
    pg_dispatch_set_error(dispatch, NULL, false);
    pthread_cond_destroy(&dispatch->worker_ready);
    pthread_cond_destroy(&dispatch->maintenance_due);
    pthread_mutex_destroy(&dispatch->lock);
}

void pg_dispatch_replace(struct pg_dispatch *dispatch, struct pg_dispatch_worker *worker,
                         uint64_t hash)
{
    struct pg_lua_health *health = &dispatch->health;
    pthread_mutex_lock(&dispatch->lock);
    replace_ready(dispatch, worker);
    dispatch->serving_is_stale = true;
    dispatch->needs_load = false;
    dispatch->stopgap_serves_at = 0;
    if (hash != health->hash) {
        dispatch->breaker = (struct pg_breaker){0};
        health->recent_failures = 0;
    }
    health->hash = hash;
    health->loaded_at = worker ? time(NULL) : 0;
    request_maintenance(dispatch);
    pthread_cond_broadcast(&dispatch->worker_ready);
    pthread_mutex_unlock(&dispatch->lock);
}

void pg_dispatch_add(struct pg_dispatch *dispatch, struct pg_dispatch_worker *worker)
{
    pthread_mutex_lock(&dispatch->lock);
    struct pg_dispatch_worker **end = &dispatch->ready;
    while (*end)
        end = &(*end)->next;
    *end = worker;
    pthread_cond_broadcast(&dispatch->worker_ready);
    pthread_mutex_unlock(&dispatch->lock);
}

void pg_dispatch_retire(struct pg_dispatch *dispatch, struct pg_dispatch_worker *worker)
{
    pthread_mutex_lock(&dispatch->lock);
    retire(dispatch, worker);
    pthread_mutex_unlock(&dispatch->lock);
}

void pg_dispatch_set_error(struct pg_dispatch *dispatch, const char *error, bool may_pass)
{
    char *copy = error ? strdup(error) : NULL;
    pthread_mutex_lock(&dispatch->lock);
    free(dispatch->error);
    dispatch->error = copy;
    dispatch->error_may_pass = may_pass;
    pthread_cond_broadcast(&dispatch->worker_ready);
    pthread_mutex_unlock(&dispatch->lock);
}

struct pg_dispatch_worker *pg_dispatch_take_retired(struct pg_dispatch *dispatch)
{
    pthread_mutex_lock(&dispatch->lock);
    for (struct pg_dispatch_worker **link = &dispatch->ready; *link;) {
        struct pg_dispatch_worker *worker = *link;
        if (!pg_worker_reap(worker->process, 0)) {
            link = &worker->next;
            continue;
        }
        *link = worker->next;
        retire(dispatch, worker);
        if (link == &dispatch->ready && !dispatch->serving)
            note_takeover(dispatch);
    }
    struct pg_dispatch_worker *retired = dispatch->retired;
    dispatch->retired = NULL;
    pthread_mutex_unlock(&dispatch->lock);
    return retired;
}

size_t pg_dispatch_count(struct pg_dispatch *dispatch, bool *needs_load)
{
    pthread_mutex_lock(&dispatch->lock);
    size_t count = dispatch->serving && !dispatch->serving_is_stale;
    for (const struct pg_dispatch_worker *each = dispatch->ready; each; each = each->next)
        count++;
    *needs_load = dispatch->needs_load;
    pthread_mutex_unlock(&dispatch->lock);
    return count;
}

void pg_dispatch_sleep(struct pg_dispatch *dispatch, pg_deadline deadline)
{
    pthread_mutex_lock(&dispatch->lock);
    while (!dispatch->needs_maintenance && wait_for(dispatch, &dispatch->maintenance_due, deadline))
        continue;
    dispatch->needs_maintenance = false;
    pthread_mutex_unlock(&dispatch->lock);
}

struct pg_lua_health pg_dispatch_health(struct pg_dispatch *dispatch)
{
    pthread_mutex_lock(&dispatch->lock);
    struct pg_lua_health health = dispatch->health;
    health.broken = dispatch->error;
    health.skipped = pg_breaker_skips_any(&dispatch->breaker, pg_clock_now_ns());
    pthread_mutex_unlock(&dispatch->lock);
    return health;
}

static void copy_text(struct pg_pool *pool, void *context)
{
    const char **text = context;
    *text = pg_copy(pool, *text);
}

const char *pg_dispatch_error(struct pg_dispatch *dispatch, struct pg_pool *pool)
{
    pthread_mutex_lock(&dispatch->lock);
    const char *error = dispatch->error;
    bool is_copied = pg_pool_try(pool, copy_text, (void *)&error);
    pthread_mutex_unlock(&dispatch->lock);
    return is_copied ? error : "it did not load";
}
