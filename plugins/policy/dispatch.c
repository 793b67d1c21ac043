/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/dispatch.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define FAILURES_BEFORE_REST 3
#define BREAKER_OPEN_MS (3 * PG_SECOND)
#define LOG_PERIOD_MS (10 * PG_SECOND)
#define ALL_BUT_CLASSIFY (((1U << PG_HOOK_COUNT) - 1) & ~(1U << PG_HOOK_CLASSIFY))

/* One call's way through the dispatch. */
struct turn {
    struct pg_dispatch *dispatch;
    const struct pg_policy_call *call;
    pg_deadline deadline;
    pg_deadline last_start; /* any later, and a sound policy would be killed for lack of time */
    struct pg_dispatch_worker *recruit;
    struct pg_policy_client_result result;
    bool counts; /* towards the hook's failures in a row */
};

/* Down to `defines`, the functions need the lock to be held. */

static void depart(struct pg_dispatch *dispatch, struct pg_dispatch_worker *recruit)
{
    pg_worker_kill(&recruit->client.worker);
    recruit->next = dispatch->departed;
    dispatch->departed = recruit;
}

static void dismiss_ready(struct pg_dispatch *dispatch)
{
    while (dispatch->ready) {
        struct pg_dispatch_worker *recruit = dispatch->ready;
        dispatch->ready = recruit->next;
        depart(dispatch, recruit);
    }
}

static bool is_resting(const struct pg_dispatch *dispatch, enum pg_hook hook)
{
    return dispatch->rests[hook].until && pg_deadline_left_ms(dispatch->rests[hook].until) > 0;
}

/* Returns NULL once the turn has a worker, or else why it gets none. */
static const char *await_worker(struct turn *turn)
{
    struct pg_dispatch *dispatch = turn->dispatch;
    struct timespec until = {turn->last_start / 1000000000, turn->last_start % 1000000000};
    for (bool late = false;;) {
        if (is_resting(dispatch, turn->call->hook))
            return "the policy is being skipped, after three failures in a row";
        if (!dispatch->serving && dispatch->ready)
            break;
        if (!dispatch->status.loaded_at)
            return "the policy has not loaded";
        turn->counts = late && !dispatch->serving;
        if (late)
            return dispatch->serving ? "the policy was busy with another job until PolicyTimeout"
                                     : "the policy's worker had died, and was not back in time";
        late = pthread_cond_timedwait(&dispatch->vacancy, &dispatch->lock, &until) != 0;
    }
    turn->recruit = dispatch->serving = dispatch->ready;
    dispatch->ready = turn->recruit->next;
    dispatch->serving_is_stale = false;
    return NULL;
}

static void release_worker(struct turn *turn)
{
    struct pg_dispatch *dispatch = turn->dispatch;
    turn->counts = !dispatch->serving_is_stale && !turn->result.unheard;
    if (dispatch->serving_is_stale || !turn->recruit->client.worker.running) {
        depart(dispatch, turn->recruit);
    } else {
        turn->recruit->next = dispatch->ready;
        dispatch->ready = turn->recruit;
    }
    dispatch->serving = turn->recruit = NULL;
    dispatch->status.private_facts |= turn->result.private_facts;
    pthread_cond_broadcast(&dispatch->vacancy);
}

/* True if this call begins a rest. */
static bool keep_score(const struct turn *turn)
{
    struct pg_dispatch *dispatch = turn->dispatch;
    bool failed = turn->result.answer.verdict == PG_POLICY_FAILS;
    dispatch->status.failures += failed;
    if (!turn->counts || !dispatch->skips_failing_hooks)
        return false;
    unsigned *failures = &dispatch->rests[turn->call->hook].failures;
    *failures = failed ? *failures + 1 : 0;
    dispatch->rests[turn->call->hook].until =
        *failures >= FAILURES_BEFORE_REST ? pg_deadline_in(BREAKER_OPEN_MS) : 0;
    return *failures == FAILURES_BEFORE_REST;
}

/* A period's log has each error once, and only so many. pg_dispatch_reap ends the period. */
static bool is_news(struct pg_dispatch *dispatch, const char *text)
{
    uint64_t hash = pg_hash(text, strlen(text));
    bool known = dispatch->logged.count == PG_COUNT(dispatch->logged.hashes);
    for (size_t i = 0; i < dispatch->logged.count; i++)
        known |= dispatch->logged.hashes[i] == hash;
    if (dispatch->logged.count == 0)
        dispatch->logged.until = pg_deadline_in(LOG_PERIOD_MS);
    if (known)
        dispatch->logged.withheld++;
    else
        dispatch->logged.hashes[dispatch->logged.count++] = hash;
    return !known;
}

static bool defines(struct pg_policy *policy, enum pg_hook hook)
{
    return ((struct pg_dispatch *)policy)->hooks & (1U << hook);
}

static void ask_worker(struct pg_pool *pool, void *context)
{
    struct turn *turn = context;
    pg_policy_client_call(pool, &turn->recruit->client, turn->call, turn->deadline,
                          turn->dispatch->log, &turn->result);
}

/* Lets go of the lock while the worker runs. */
static void take_turn(struct pg_pool *pool, struct turn *turn)
{
    turn->result = (struct pg_policy_client_result){.answer.verdict = PG_POLICY_FAILS};
    turn->counts = false;
    turn->result.answer.text = pg_deadline_left_ms(turn->deadline) > 0
                                   ? await_worker(turn)
                                   : "an earlier call used up PolicyTimeout";
    if (!turn->recruit)
        return;
    pthread_mutex_unlock(&turn->dispatch->lock);
    if (!pg_pool_try(pool, ask_worker, turn)) {
        pg_worker_kill(&turn->recruit->client.worker);
        turn->result.answer = (struct pg_policy_answer){
            .verdict = PG_POLICY_FAILS, .text = "there is no memory for the policy's answer"};
    }
    pthread_mutex_lock(&turn->dispatch->lock);
    release_worker(turn);
}

static void log_failure(struct pg_pool *pool, const struct turn *turn)
{
    pg_log_fn *log = turn->dispatch->log;
    log(PG_LOG_ERROR, pg_format(pool, "policy-error: %s: %s", pg_hook_names[turn->call->hook],
                                turn->result.answer.text));
    PG_EACH (line, turn->result.traceback)
        log(PG_LOG_ERROR, pg_format(pool, "  traceback: %s", *line));
}

static struct pg_policy_answer call_policy(struct pg_policy *policy, struct pg_pool *pool,
                                           const struct pg_policy_call *call)
{
    struct pg_dispatch *dispatch = (struct pg_dispatch *)policy;
    if (!defines(policy, call->hook))
        return (struct pg_policy_answer){.verdict = PG_POLICY_ACCEPTS, .spent = call->spent};
    pg_deadline start = pg_clock_now_ns();
    pg_deadline allowed = (dispatch->timeout - call->spent) * 1000000;
    struct turn turn = {dispatch, call, start + allowed, start + allowed / 4 * 3, .recruit = NULL};
    struct pg_policy_answer *answer = &turn.result.answer;

    pthread_mutex_lock(&dispatch->lock);
    do
        take_turn(pool, &turn);
    while (turn.result.unheard);
    bool rests = keep_score(&turn);
    bool news = answer->verdict == PG_POLICY_FAILS && is_news(dispatch, answer->text);
    bool loaded = dispatch->status.loaded_at;
    pthread_mutex_unlock(&dispatch->lock);

    const char *error = loaded ? NULL : pg_dispatch_status(dispatch, pool).error;
    if (error)
        answer->text = error;
    if (news)
        log_failure(pool, &turn);
    if (rests)
        dispatch->log(PG_LOG_ERROR,
                      pg_format(pool,
                                "%s failed three times in a row, and is skipped but for a try "
                                "every %s",
                                pg_hook_names[call->hook],
                                pg_format_duration(pool, BREAKER_OPEN_MS)));
    answer->spent = call->spent + (pg_clock_now_ns() - start) / 1000000;
    return *answer;
}

void pg_dispatch_init(struct pg_dispatch *dispatch, pg_log_fn *log, bool skips_failing_hooks)
{
    *dispatch = (struct pg_dispatch){
        .policy = {defines, call_policy}, .log = log, .skips_failing_hooks = skips_failing_hooks};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&dispatch->vacancy, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&dispatch->lock, NULL);
}

void pg_dispatch_finish(struct pg_dispatch *dispatch)
{
    dismiss_ready(dispatch);
    while (dispatch->departed) {
        struct pg_dispatch_worker *recruit = dispatch->departed;
        dispatch->departed = recruit->next;
        pg_worker_stop_patiently(&recruit->client.worker);
        free(recruit);
    }
    pthread_cond_destroy(&dispatch->vacancy);
    pthread_mutex_destroy(&dispatch->lock);
}

void pg_dispatch_replace(struct pg_dispatch *dispatch, struct pg_dispatch_worker *recruit,
                         uint64_t hash)
{
    pthread_mutex_lock(&dispatch->lock);
    dismiss_ready(dispatch);
    dispatch->ready = recruit;
    dispatch->serving_is_stale = true;
    dispatch->hooks = recruit ? recruit->client.hooks : 0;
    dispatch->status.hash = hash;
    dispatch->status.loaded_at = recruit ? time(NULL) : 0;
    memset(dispatch->rests, 0, sizeof dispatch->rests);
    dispatch->logged.count = 0;
    pthread_cond_broadcast(&dispatch->vacancy);
    pthread_mutex_unlock(&dispatch->lock);
}

void pg_dispatch_add(struct pg_dispatch *dispatch, struct pg_dispatch_worker *recruit)
{
    pthread_mutex_lock(&dispatch->lock);
    struct pg_dispatch_worker **end = &dispatch->ready;
    while (*end)
        end = &(*end)->next;
    *end = recruit;
    pthread_cond_broadcast(&dispatch->vacancy);
    pthread_mutex_unlock(&dispatch->lock);
}

void pg_dispatch_retire(struct pg_dispatch *dispatch, struct pg_dispatch_worker *recruit)
{
    pthread_mutex_lock(&dispatch->lock);
    depart(dispatch, recruit);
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
        struct pg_dispatch_worker *recruit = *link;
        if (pg_worker_reap(&recruit->client.worker, 0)) {
            pg_worker_kill(&recruit->client.worker);
            *link = recruit->next;
            free(recruit);
        } else {
            link = &recruit->next;
            left++;
        }
    }
    return left;
}

size_t pg_dispatch_reap(struct pg_dispatch *dispatch)
{
    uint64_t withheld = 0;
    pthread_mutex_lock(&dispatch->lock);
    reap(&dispatch->departed);
    size_t living = reap(&dispatch->ready) + (dispatch->serving && !dispatch->serving_is_stale);
    if (pg_deadline_left_ms(dispatch->logged.until) == 0) {
        withheld = dispatch->logged.withheld;
        dispatch->logged.withheld = dispatch->logged.count = 0;
    }
    pthread_mutex_unlock(&dispatch->lock);

    char line[sizeof "policy-error: 18446744073709551615 more failures were not logged"];
    if (withheld &&
        snprintf(line, sizeof line, "policy-error: %" PRIu64 " more failures were not logged",
                 withheld) > 0)
        dispatch->log(PG_LOG_ERROR, line);
    return living;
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
    for (enum pg_hook hook = 0; hook < PG_HOOK_COUNT; hook++)
        status.skipped |= is_resting(dispatch, hook);
    if (!pg_pool_try(pool, copy_error, &status))
        status.error = "the policy did not load";
    pthread_mutex_unlock(&dispatch->lock);
    return status;
}
