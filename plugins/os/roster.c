/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/roster.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "core/text.h"

#define FAILURES_BEFORE_REST 3
#define REST (3 * PG_SECOND)
#define LOG_PERIOD (10 * PG_SECOND)
#define ALL_BUT_CLASSIFY (((1U << PG_HOOK_COUNT) - 1) & ~(1U << PG_HOOK_CLASSIFY))

/* One call's way through the roster. */
struct turn {
    struct pg_roster *roster;
    const struct pg_policy_call *call;
    pg_deadline deadline;
    pg_deadline last_start; /* any later, and a sound policy would be killed for lack of time */
    struct pg_recruit *recruit;
    struct pg_interpreter_result result;
    bool counts; /* towards the hook's failures in a row */
};

/* Down to `defines`, the functions need the lock to be held. */

static void depart(struct pg_roster *roster, struct pg_recruit *recruit)
{
    pg_worker_kill(&recruit->interpreter.worker);
    recruit->next = roster->departed;
    roster->departed = recruit;
}

static void dismiss_ready(struct pg_roster *roster)
{
    while (roster->ready) {
        struct pg_recruit *recruit = roster->ready;
        roster->ready = recruit->next;
        depart(roster, recruit);
    }
}

static bool is_resting(const struct pg_roster *roster, enum pg_hook hook)
{
    return roster->rests[hook].until && pg_deadline_left(roster->rests[hook].until) > 0;
}

/* Returns NULL once the turn has a worker, or else why it gets none. */
static const char *await_worker(struct turn *turn)
{
    struct pg_roster *roster = turn->roster;
    struct timespec until = {turn->last_start / 1000000000, turn->last_start % 1000000000};
    for (bool late = false;;) {
        if (is_resting(roster, turn->call->hook))
            return "the policy is being skipped, after three failures in a row";
        if (!roster->serving && roster->ready)
            break;
        if (!roster->status.loaded_at)
            return "the policy has not loaded";
        turn->counts = late && !roster->serving;
        if (late)
            return roster->serving ? "the policy was busy with another job until PolicyTimeout"
                                   : "the policy's worker had died, and was not back in time";
        late = pthread_cond_timedwait(&roster->vacancy, &roster->lock, &until) != 0;
    }
    turn->recruit = roster->serving = roster->ready;
    roster->ready = turn->recruit->next;
    roster->serving_is_stale = false;
    return NULL;
}

static void release_worker(struct turn *turn)
{
    struct pg_roster *roster = turn->roster;
    turn->counts = !roster->serving_is_stale && !turn->result.unheard;
    if (roster->serving_is_stale || !turn->recruit->interpreter.worker.running) {
        depart(roster, turn->recruit);
    } else {
        turn->recruit->next = roster->ready;
        roster->ready = turn->recruit;
    }
    roster->serving = turn->recruit = NULL;
    roster->status.private_facts |= turn->result.private_facts;
    pthread_cond_broadcast(&roster->vacancy);
}

/* True if this call begins a rest. */
static bool keep_score(const struct turn *turn)
{
    struct pg_roster *roster = turn->roster;
    bool failed = turn->result.answer.verdict == PG_POLICY_FAILS;
    roster->status.failures += failed;
    if (!turn->counts || !roster->skips_failing_hooks)
        return false;
    unsigned *failures = &roster->rests[turn->call->hook].failures;
    *failures = failed ? *failures + 1 : 0;
    roster->rests[turn->call->hook].until =
        *failures >= FAILURES_BEFORE_REST ? pg_deadline_in(REST) : 0;
    return *failures == FAILURES_BEFORE_REST;
}

/* A period's log has each error once, and only so many. pg_roster_muster ends the period. */
static bool is_news(struct pg_roster *roster, const char *text)
{
    uint64_t hash = pg_hash(text, strlen(text));
    bool known = roster->logged.count == PG_COUNT(roster->logged.hashes);
    for (size_t i = 0; i < roster->logged.count; i++)
        known |= roster->logged.hashes[i] == hash;
    if (roster->logged.count == 0)
        roster->logged.until = pg_deadline_in(LOG_PERIOD);
    if (known)
        roster->logged.withheld++;
    else
        roster->logged.hashes[roster->logged.count++] = hash;
    return !known;
}

static bool defines(struct pg_policy *policy, enum pg_hook hook)
{
    return ((struct pg_roster *)policy)->hooks & (1U << hook);
}

static void ask_worker(struct pg_pool *pool, void *context)
{
    struct turn *turn = context;
    pg_interpreter_call(pool, &turn->recruit->interpreter, turn->call, turn->deadline,
                        turn->roster->log, &turn->result);
}

/* Lets go of the lock while the worker runs. */
static void take_turn(struct pg_pool *pool, struct turn *turn)
{
    turn->result = (struct pg_interpreter_result){.answer.verdict = PG_POLICY_FAILS};
    turn->counts = false;
    turn->result.answer.text = pg_deadline_left(turn->deadline) > 0
                                   ? await_worker(turn)
                                   : "an earlier call used up PolicyTimeout";
    if (!turn->recruit)
        return;
    pthread_mutex_unlock(&turn->roster->lock);
    if (!pg_pool_try(pool, ask_worker, turn)) {
        pg_worker_kill(&turn->recruit->interpreter.worker);
        turn->result.answer = (struct pg_policy_answer){
            .verdict = PG_POLICY_FAILS, .text = "there is no memory for the policy's answer"};
    }
    pthread_mutex_lock(&turn->roster->lock);
    release_worker(turn);
}

static void log_failure(struct pg_pool *pool, const struct turn *turn)
{
    pg_log_fn *log = turn->roster->log;
    log(PG_LOG_ERROR, pg_format(pool, "policy-error: %s: %s", pg_hook_names[turn->call->hook],
                                turn->result.answer.text));
    PG_EACH (line, turn->result.traceback)
        log(PG_LOG_ERROR, pg_format(pool, "  traceback: %s", *line));
}

static struct pg_policy_answer call_policy(struct pg_policy *policy, struct pg_pool *pool,
                                           const struct pg_policy_call *call)
{
    struct pg_roster *roster = (struct pg_roster *)policy;
    if (!defines(policy, call->hook))
        return (struct pg_policy_answer){.verdict = PG_POLICY_ACCEPTS, .spent = call->spent};
    pg_deadline start = pg_clock_now();
    pg_deadline allowed = (roster->timeout - call->spent) * 1000000;
    struct turn turn = {roster, call, start + allowed, start + allowed / 4 * 3, .recruit = NULL};
    struct pg_policy_answer *answer = &turn.result.answer;

    pthread_mutex_lock(&roster->lock);
    do
        take_turn(pool, &turn);
    while (turn.result.unheard);
    bool rests = keep_score(&turn);
    bool news = answer->verdict == PG_POLICY_FAILS && is_news(roster, answer->text);
    bool loaded = roster->status.loaded_at;
    pthread_mutex_unlock(&roster->lock);

    const char *error = loaded ? NULL : pg_roster_status(roster, pool).error;
    if (error)
        answer->text = error;
    if (news)
        log_failure(pool, &turn);
    if (rests)
        roster->log(PG_LOG_ERROR,
                    pg_format(pool,
                              "%s failed three times in a row, and is skipped but for a try "
                              "every %s",
                              pg_hook_names[call->hook], pg_format_duration(pool, REST)));
    answer->spent = call->spent + (pg_clock_now() - start) / 1000000;
    return *answer;
}

void pg_roster_init(struct pg_roster *roster, pg_log_fn *log, bool skips_failing_hooks)
{
    *roster = (struct pg_roster){
        .policy = {defines, call_policy}, .log = log, .skips_failing_hooks = skips_failing_hooks};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&roster->vacancy, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&roster->lock, NULL);
}

void pg_roster_finish(struct pg_roster *roster)
{
    dismiss_ready(roster);
    while (roster->departed) {
        struct pg_recruit *recruit = roster->departed;
        roster->departed = recruit->next;
        pg_worker_bury(&recruit->interpreter.worker);
        free(recruit);
    }
    pthread_cond_destroy(&roster->vacancy);
    pthread_mutex_destroy(&roster->lock);
}

void pg_roster_replace(struct pg_roster *roster, struct pg_recruit *recruit, uint64_t hash)
{
    pthread_mutex_lock(&roster->lock);
    dismiss_ready(roster);
    roster->ready = recruit;
    roster->serving_is_stale = true;
    roster->hooks = recruit ? recruit->interpreter.hooks : 0;
    roster->status.hash = hash;
    roster->status.loaded_at = recruit ? time(NULL) : 0;
    memset(roster->rests, 0, sizeof roster->rests);
    roster->logged.count = 0;
    pthread_cond_broadcast(&roster->vacancy);
    pthread_mutex_unlock(&roster->lock);
}

void pg_roster_add(struct pg_roster *roster, struct pg_recruit *recruit)
{
    pthread_mutex_lock(&roster->lock);
    struct pg_recruit **end = &roster->ready;
    while (*end)
        end = &(*end)->next;
    *end = recruit;
    pthread_cond_broadcast(&roster->vacancy);
    pthread_mutex_unlock(&roster->lock);
}

void pg_roster_dismiss(struct pg_roster *roster, struct pg_recruit *recruit)
{
    pthread_mutex_lock(&roster->lock);
    depart(roster, recruit);
    pthread_mutex_unlock(&roster->lock);
}

void pg_roster_set_error(struct pg_roster *roster, const char *error)
{
    pthread_mutex_lock(&roster->lock);
    roster->status.error = error;
    if (!roster->status.loaded_at)
        roster->hooks = error ? ALL_BUT_CLASSIFY : 0;
    pthread_mutex_unlock(&roster->lock);
}

/* Frees the workers that have ended, and counts the others. */
static size_t reap(struct pg_recruit **link)
{
    size_t left = 0;
    while (*link) {
        struct pg_recruit *recruit = *link;
        if (pg_worker_reap(&recruit->interpreter.worker, 0)) {
            pg_worker_kill(&recruit->interpreter.worker);
            *link = recruit->next;
            free(recruit);
        } else {
            link = &recruit->next;
            left++;
        }
    }
    return left;
}

size_t pg_roster_muster(struct pg_roster *roster)
{
    uint64_t withheld = 0;
    pthread_mutex_lock(&roster->lock);
    reap(&roster->departed);
    size_t living = reap(&roster->ready) + (roster->serving && !roster->serving_is_stale);
    if (pg_deadline_left(roster->logged.until) == 0) {
        withheld = roster->logged.withheld;
        roster->logged.withheld = roster->logged.count = 0;
    }
    pthread_mutex_unlock(&roster->lock);

    char line[sizeof "policy-error: 18446744073709551615 more failures were not logged"];
    if (withheld &&
        snprintf(line, sizeof line, "policy-error: %" PRIu64 " more failures were not logged",
                 withheld) > 0)
        roster->log(PG_LOG_ERROR, line);
    return living;
}

static void copy_error(struct pg_pool *pool, void *context)
{
    struct pg_policy_status *status = context;
    status->error = pg_copy(pool, status->error);
}

struct pg_policy_status pg_roster_status(struct pg_roster *roster, struct pg_pool *pool)
{
    pthread_mutex_lock(&roster->lock);
    struct pg_policy_status status = roster->status;
    for (enum pg_hook hook = 0; hook < PG_HOOK_COUNT; hook++)
        status.skipped |= is_resting(roster, hook);
    if (!pg_pool_try(pool, copy_error, &status))
        status.error = "the policy did not load";
    pthread_mutex_unlock(&roster->lock);
    return status;
}
