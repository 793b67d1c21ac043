/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/dispatch.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define MOST_WAITS_IN_VAIN 3
/* No wait overruns PolicyTimeout by this much unless the daemon itself was stopped. */
#define STOPPED_MS 250
#define NS_PER_MS 1000000
#define ALL_BUT_CLASSIFY (((1U << PG_HOOK_COUNT) - 1) & ~(1U << PG_HOOK_CLASSIFY))

/* The state of one call. */
struct attempt {
    struct pg_dispatch *dispatch;
    const struct pg_policy_call *call;
    pg_deadline deadline;
    pg_deadline last_start; /* any later, and a sound policy would be killed for lack of time */
    struct pg_dispatch_worker *worker;
    struct pg_policy_client_result result;
    enum pg_breaker_scope tripped; /* by this call */
    bool was_stopped;              /* so its time is not the policy's */
    bool out_of_memory;
};

static uint64_t hash_more(uint64_t hash, const char *text)
{
    return hash * 31 + (text ? pg_hash(text, strlen(text)) : 0);
}

/* The user, the profile and the captures. A call of pilot_classify has only the first. */
static uint64_t source_of(const struct pg_policy_call *call)
{
    uint64_t hash = hash_more(call->job->user_id, call->profile);
    PG_EACH (capture, call->captures)
        hash = hash_more(hash, capture->value);
    return hash;
}

/* Down to `defines`, the functions need the lock to be held. */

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

static void retire(struct pg_dispatch *dispatch, struct pg_dispatch_worker *worker)
{
    pg_worker_kill(&worker->client.worker);
    worker->next = dispatch->retired;
    dispatch->retired = worker;
}

static void retire_ready(struct pg_dispatch *dispatch)
{
    while (dispatch->ready) {
        struct pg_dispatch_worker *worker = dispatch->ready;
        dispatch->ready = worker->next;
        retire(dispatch, worker);
    }
}

/* Why the hook's breaker skips this call, or NULL. */
static const char *breaker_objection(const struct attempt *attempt)
{
    static const char *const objections[] = {
        [PG_BREAKER_NOBODY] = NULL,
        [PG_BREAKER_SOURCE] =
            "the policy is being skipped, after three failures in a row for this job's source",
        [PG_BREAKER_ALL] = "the policy is being skipped, after failures for several sources",
    };
    const struct pg_breaker *breaker = &attempt->dispatch->breakers[attempt->call->hook];
    if (!breaker->source_count)
        return NULL;
    return objections[pg_breaker_skips(breaker, source_of(attempt->call), pg_clock_now_ns())];
}

/* Returns NULL once the attempt has a worker, or else why it gets none. */
static const char *acquire_worker(struct attempt *attempt)
{
    struct pg_dispatch *dispatch = attempt->dispatch;
    for (bool late = false;;) {
        const char *objection = breaker_objection(attempt);
        if (objection)
            return objection;
        if (!dispatch->serving && dispatch->ready)
            break;
        if (!dispatch->status.loaded_at)
            return "the policy has not loaded";
        if (late) {
            attempt->result.answer.timed_out = true;
            dispatch->waits_in_vain += dispatch->in_daemon && !dispatch->serving;
            return dispatch->serving ? "the policy was busy with another job until PolicyTimeout"
                                     : "the policy's worker had died, and was not back in time";
        }
        if (dispatch->waits_in_vain >= MOST_WAITS_IN_VAIN)
            return "the policy is being skipped until a new worker has started";
        late = !wait_for(dispatch, &dispatch->worker_ready, attempt->last_start);
    }
    attempt->worker = dispatch->serving = dispatch->ready;
    dispatch->ready = attempt->worker->next;
    dispatch->serving_is_stale = false;
    return NULL;
}

static void tell_breaker(struct attempt *attempt)
{
    struct pg_dispatch *dispatch = attempt->dispatch;
    struct pg_breaker *breaker = &dispatch->breakers[attempt->call->hook];
    /* None of these says how the policy in force treats this source. */
    if (!dispatch->in_daemon || dispatch->serving_is_stale || attempt->result.worker_was_dead ||
        attempt->out_of_memory)
        return;
    if (!attempt->worker->client.worker.running)
        attempt->tripped =
            pg_breaker_note_runaway(breaker, source_of(attempt->call), pg_clock_now_ns());
    else if (breaker->source_count)
        pg_breaker_note_answer(breaker, source_of(attempt->call));
}

static void release_worker(struct attempt *attempt)
{
    struct pg_dispatch *dispatch = attempt->dispatch;
    if (dispatch->serving_is_stale || !attempt->worker->client.worker.running) {
        retire(dispatch, attempt->worker);
        request_maintenance(dispatch);
    } else {
        attempt->worker->next = dispatch->ready;
        dispatch->ready = attempt->worker;
    }
    dispatch->serving = attempt->worker = NULL;
    dispatch->status.private_facts |= attempt->result.private_facts;
    pthread_cond_broadcast(&dispatch->worker_ready);
}

static bool defines(struct pg_policy *policy, enum pg_hook hook)
{
    return ((struct pg_dispatch *)policy)->hooks & (1U << hook);
}

static void ask_worker(struct pg_pool *pool, void *context)
{
    struct attempt *attempt = context;
    pg_policy_client_call(pool, &attempt->worker->client, attempt->call, attempt->deadline,
                          attempt->dispatch->log, &attempt->result);
}

/* Needs the lock, and lets go of it while the worker runs. */
static void try_next_worker(struct pg_pool *pool, struct attempt *attempt)
{
    attempt->result = (struct pg_policy_client_result){.answer.verdict = PG_POLICY_FAILS};
    attempt->result.answer.text = pg_deadline_left_ms(attempt->deadline) > 0
                                      ? acquire_worker(attempt)
                                      : "an earlier call used up PolicyTimeout";
    if (!attempt->worker)
        return;
    pthread_mutex_unlock(&attempt->dispatch->lock);
    attempt->out_of_memory = !pg_pool_try(pool, ask_worker, attempt);
    /* It may be in the middle of the exchange. */
    if (attempt->out_of_memory)
        pg_worker_kill(&attempt->worker->client.worker);
    pthread_mutex_lock(&attempt->dispatch->lock);
    tell_breaker(attempt);
    release_worker(attempt);
}

static void handle_failure(struct pg_pool *pool, struct attempt *attempt)
{
    struct pg_dispatch *dispatch = attempt->dispatch;
    struct pg_policy_answer *answer = &attempt->result.answer;
    pthread_mutex_lock(&dispatch->lock);
    dispatch->status.failures++;
    bool should_log = pg_failure_log_admits(&dispatch->logged, answer->text);
    bool loaded = dispatch->status.loaded_at;
    pthread_mutex_unlock(&dispatch->lock);

    const char *error = loaded ? NULL : pg_dispatch_status(dispatch, pool).error;
    if (error)
        answer->text = error;
    if (should_log)
        pg_failure_log_call(pool, dispatch->log, attempt->call, &attempt->result);
    if (attempt->tripped != PG_BREAKER_NOBODY)
        pg_failure_log_breaker(pool, dispatch->log, attempt->call, attempt->tripped);
}

static struct attempt make_attempt(struct pg_dispatch *dispatch, struct pg_pool *pool,
                                   const struct pg_policy_call *call)
{
    pg_deadline start = pg_clock_now_ns();
    int64_t allowed_ns = (dispatch->timeout - call->spent) * NS_PER_MS;
    struct attempt attempt = {.dispatch = dispatch,
                              .call = call,
                              .deadline = start + allowed_ns,
                              .last_start = start + allowed_ns / 4 * 3};

    pthread_mutex_lock(&dispatch->lock);
    do
        try_next_worker(pool, &attempt);
    while (attempt.result.worker_was_dead && !attempt.out_of_memory);
    pthread_mutex_unlock(&dispatch->lock);

    pg_millis took = (pg_clock_now_ns() - start) / NS_PER_MS;
    attempt.was_stopped = took > dispatch->timeout + STOPPED_MS;
    attempt.result.answer.spent = call->spent + (attempt.was_stopped ? 0 : took);
    return attempt;
}

static struct pg_policy_answer call_policy(struct pg_policy *policy, struct pg_pool *pool,
                                           const struct pg_policy_call *call)
{
    struct pg_dispatch *dispatch = (struct pg_dispatch *)policy;
    if (!defines(policy, call->hook))
        return (struct pg_policy_answer){.verdict = PG_POLICY_ACCEPTS, .spent = call->spent};
    struct attempt attempt = make_attempt(dispatch, pool, call);
    if (attempt.was_stopped && attempt.result.answer.verdict == PG_POLICY_FAILS &&
        !attempt.out_of_memory)
        attempt = make_attempt(dispatch, pool, call);

    /* As a failure of the policy, it could let through a job that the policy would have caught. */
    if (attempt.out_of_memory)
        pg_pool_run_out(pool);
    if (attempt.result.answer.verdict == PG_POLICY_FAILS)
        handle_failure(pool, &attempt);
    return attempt.result.answer;
}

void pg_dispatch_init(struct pg_dispatch *dispatch, pg_log_fn *log, bool in_daemon)
{
    *dispatch =
        (struct pg_dispatch){.policy = {defines, call_policy}, .log = log, .in_daemon = in_daemon};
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
    retire_ready(dispatch);
    while (dispatch->retired) {
        struct pg_dispatch_worker *worker = dispatch->retired;
        dispatch->retired = worker->next;
        pg_worker_stop_patiently(&worker->client.worker);
        free(worker);
    }
    pthread_cond_destroy(&dispatch->worker_ready);
    pthread_cond_destroy(&dispatch->maintenance_due);
    pthread_mutex_destroy(&dispatch->lock);
}

void pg_dispatch_replace(struct pg_dispatch *dispatch, struct pg_dispatch_worker *worker,
                         uint64_t hash)
{
    pthread_mutex_lock(&dispatch->lock);
    retire_ready(dispatch);
    dispatch->ready = worker;
    dispatch->serving_is_stale = true;
    dispatch->hooks = worker ? worker->client.hooks : 0;
    dispatch->status.hash = hash;
    dispatch->status.loaded_at = worker ? time(NULL) : 0;
    dispatch->waits_in_vain = 0;
    memset(dispatch->breakers, 0, sizeof dispatch->breakers);
    dispatch->logged.count = 0;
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
    dispatch->waits_in_vain = 0;
    pthread_cond_broadcast(&dispatch->worker_ready);
    pthread_mutex_unlock(&dispatch->lock);
}

void pg_dispatch_retire(struct pg_dispatch *dispatch, struct pg_dispatch_worker *worker)
{
    pthread_mutex_lock(&dispatch->lock);
    retire(dispatch, worker);
    pthread_mutex_unlock(&dispatch->lock);
}

void pg_dispatch_set_error(struct pg_dispatch *dispatch, const char *error)
{
    pthread_mutex_lock(&dispatch->lock);
    dispatch->status.error = error;
    if (!dispatch->status.loaded_at)
        dispatch->hooks = error ? ALL_BUT_CLASSIFY : 0;
    pthread_mutex_unlock(&dispatch->lock);
}

/* Frees the workers that have ended, and counts the others. */
static size_t reap(struct pg_dispatch_worker **link)
{
    size_t left = 0;
    while (*link) {
        struct pg_dispatch_worker *worker = *link;
        if (pg_worker_reap(&worker->client.worker, 0)) {
            pg_worker_kill(&worker->client.worker);
            *link = worker->next;
            free(worker);
        } else {
            link = &worker->next;
            left++;
        }
    }
    return left;
}

size_t pg_dispatch_reap(struct pg_dispatch *dispatch)
{
    pthread_mutex_lock(&dispatch->lock);
    reap(&dispatch->retired);
    size_t living = reap(&dispatch->ready) + (dispatch->serving && !dispatch->serving_is_stale);
    uint64_t withheld = pg_failure_log_end_period(&dispatch->logged);
    pthread_mutex_unlock(&dispatch->lock);

    if (withheld)
        pg_failure_log_withheld(dispatch->log, withheld);
    return living;
}

void pg_dispatch_sleep(struct pg_dispatch *dispatch, pg_deadline deadline)
{
    pthread_mutex_lock(&dispatch->lock);
    while (!dispatch->needs_maintenance && wait_for(dispatch, &dispatch->maintenance_due, deadline))
        continue;
    dispatch->needs_maintenance = false;
    pthread_mutex_unlock(&dispatch->lock);
}

void pg_dispatch_wake(struct pg_dispatch *dispatch)
{
    pthread_mutex_lock(&dispatch->lock);
    request_maintenance(dispatch);
    pthread_mutex_unlock(&dispatch->lock);
}

static void copy_error(struct pg_pool *pool, void *context)
{
    struct pg_policy_status *status = context;
    status->error = pg_copy(pool, status->error);
}

struct pg_policy_status pg_dispatch_status(struct pg_dispatch *dispatch, struct pg_pool *pool)
{
    pthread_mutex_lock(&dispatch->lock);
    struct pg_policy_status status = dispatch->status;
    pg_deadline now = pg_clock_now_ns();
    status.skipped = dispatch->waits_in_vain >= MOST_WAITS_IN_VAIN;
    for (enum pg_hook hook = 0; hook < PG_HOOK_COUNT; hook++)
        status.skipped |= pg_breaker_skips_any(&dispatch->breakers[hook], now);
    if (!pg_pool_try(pool, copy_error, &status))
        status.error = "the policy did not load";
    pthread_mutex_unlock(&dispatch->lock);
    return status;
}
