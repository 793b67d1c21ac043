/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/service.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define RETRY_MS (5 * PG_SECOND)
#define REPLACEMENT_MS (3 * PG_SECOND) /* the longest to reap a worker, and to load another */
#define ALL_BUT_CLASSIFY (((1U << PG_HOOK_COUNT) - 1) & ~(1U << PG_HOOK_CLASSIFY))

struct worker {
    struct pg_dispatch_worker base;
    struct pg_policy_client client;
};

struct turn {
    struct pg_turn base;
    const struct pg_policy_call *call;
    pg_log_fn *log;
    struct pg_policy_client_result result;
    enum pg_turn_outcome outcome;
};

static struct pg_policy_service *service_of(struct pg_policy *policy)
{
    return (void *)((char *)policy - offsetof(struct pg_policy_service, policy));
}

static uint64_t hash_more(uint64_t hash, const char *text)
{
    return hash * 31 + (text ? pg_hash(text, strlen(text)) : 0);
}

/* The hook, the user, the profile and the captures. pilot_classify has only the first two. */
static uint64_t source_of(const struct pg_policy_call *call)
{
    uint64_t hash = hash_more(call->job->user_id * PG_HOOK_COUNT + call->hook, call->profile);
    PG_EACH (capture, call->captures)
        hash = hash_more(hash, capture->value);
    return hash;
}

static enum pg_turn_outcome ask(struct pg_pool *pool, struct pg_turn *base)
{
    struct turn *turn = (struct turn *)base;
    struct pg_policy_client *client = &((struct worker *)base->worker)->client;
    pg_policy_client_call(pool, client, turn->call, base->deadline, turn->log, &turn->result);
    if (turn->result.worker_was_dead)
        return PG_TURN_MISSED;
    if (client->worker.running)
        return PG_TURN_ANSWERED;
    if (turn->result.was_held_up)
        return PG_TURN_HELD_UP;
    return turn->result.timed_out ? PG_TURN_TIMED_OUT : PG_TURN_SPOILED;
}

static bool defines(struct pg_policy *policy, enum pg_hook hook)
{
    return service_of(policy)->hooks & (1U << hook);
}

static void take_turn(struct pg_pool *pool, struct pg_dispatch *dispatch, struct turn *turn)
{
    struct pg_policy_answer *answer = &turn->result.answer;
    enum pg_turn_outcome outcome = pg_dispatch_take_turn(pool, dispatch, &turn->base);
    turn->outcome = outcome;
    answer->was_crowded_out = outcome == PG_TURN_CROWDED_OUT;
    answer->is_postponed =
        answer->was_crowded_out || outcome == PG_TURN_HELD_UP || outcome == PG_TURN_POSTPONED;
    if (outcome == PG_TURN_SKIPPED)
        answer->text =
            "the policy is being skipped, after three failures in a row for this job's source";
    else if (outcome == PG_TURN_UNLOADED)
        answer->text = pg_dispatch_error(dispatch, pool);
    else if (answer->is_postponed)
        answer->text = pg_concat(pool, "the policy ", turn->base.excuse);
    if (!answer->text && outcome != PG_TURN_ANSWERED)
        answer->text = "the policy has not loaded";
}

/* A submitter can be told to try again. A launch or a command must do so by itself. */
static bool should_try_again(const struct pg_supervisor *supervisor, const struct turn *turn)
{
    pg_deadline deadline = turn->call->hook == PG_HOOK_LAUNCH ? turn->call->deadline : PG_NEVER;
    return turn->result.answer.is_postponed && !supervisor->keeper.setup.is_lasting &&
           supervisor->version &&
           pg_deadline_left_ms(deadline) > REPLACEMENT_MS + 2 * supervisor->timeout;
}

static void take_turns(struct pg_pool *pool, struct pg_supervisor *supervisor, struct turn *turn)
{
    const struct turn fresh = *turn;
    take_turn(pool, &supervisor->dispatch, turn);
    for (int tries = 1; tries < PG_POLICY_TRIES && should_try_again(supervisor, turn); tries++) {
        pg_supervisor_replace_workers(supervisor);
        *turn = fresh;
        take_turn(pool, &supervisor->dispatch, turn);
    }
}

static struct pg_policy_answer call_policy(struct pg_policy *policy, struct pg_pool *pool,
                                           const struct pg_policy_call *call)
{
    struct pg_policy_service *service = service_of(policy);
    struct pg_supervisor *supervisor = &service->supervisor;
    struct turn turn = {
        {ask, source_of(call), supervisor->timeout, .spent = call->spent, .waited = call->waited},
        call,
        supervisor->keeper.setup.log,
        .result.answer.verdict = PG_POLICY_FAILS};
    struct pg_policy_answer *answer = &turn.result.answer;
    if (!defines(policy, call->hook))
        answer->verdict = PG_POLICY_ACCEPTS;
    else if (call->spent - call->waited >= supervisor->timeout)
        answer->text = "an earlier call used up PolicyTimeout";
    else
        take_turns(pool, supervisor, &turn);
    answer->spent = turn.base.spent;
    answer->waited = turn.base.waited;
    if (turn.result.private_facts)
        service->private_facts |= turn.result.private_facts;
    if (answer->verdict != PG_POLICY_FAILS)
        return *answer;

    service->unanswered++;
    if (!answer->is_postponed || turn.outcome == PG_TURN_HELD_UP)
        pg_dispatch_count_failure(&supervisor->dispatch);
    pg_failure_log_call(pool, &service->logged, turn.log, call, &turn.result);
    if (turn.base.has_tripped)
        pg_failure_log_breaker(pool, turn.log, call);
    return *answer;
}

static struct pg_load_failure start(struct pg_pool *scratch, struct pg_supervisor *supervisor,
                                    struct pg_version *version, struct pg_dispatch_worker **base)
{
    struct worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        pg_pool_run_out(scratch);
    worker->base.process = &worker->client.worker;
    *base = &worker->base;
    struct pg_load load = {.purpose = PG_PURPOSE_SERVE,
                           .path = version->origin.path,
                           .fileset = version->files,
                           .memory = version->origin.memory,
                           .timeout = supervisor->timeout,
                           .log = version->is_quiet ? NULL : supervisor->keeper.setup.log};
    pg_pairs reply;
    struct pg_error error;
    if (pg_policy_client_load(scratch, &worker->client, &load, &reply, &error))
        return (struct pg_load_failure){0};
    bool may_pass = error.number == ETIMEDOUT || error.number == EAGAIN || error.number == ENOMEM;
    pg_millis pause = may_pass && !supervisor->version ? PG_SECOND : RETRY_MS;
    return (struct pg_load_failure){error.message, error.number ? pause : 0, may_pass};
}

static void end(struct pg_dispatch_worker *worker)
{
    pg_worker_stop_patiently(worker->process);
}

static void announce(struct pg_supervisor *supervisor, struct pg_dispatch_worker *worker)
{
    struct pg_policy_service *service = (struct pg_policy_service *)supervisor;
    service->hooks = ((struct worker *)worker)->client.hooks;
    pg_failure_log_end_period(&service->logged, supervisor->keeper.setup.log, true);
}

struct pg_policy_service *pg_policy_service_create(const struct pg_keeper_setup *setup)
{
    static const struct pg_supervisor_kind kind = {
        "the policy ", "policy-error",      "pilots follow OnPolicyError until it loads", start,
        end,           .announce = announce};
    struct pg_policy_service *service = calloc(1, sizeof *service);
    if (!service)
        return NULL;
    service->policy = (struct pg_policy){defines, call_policy};
    pthread_mutex_init(&service->logged.lock, NULL);
    pg_supervisor_init(&service->supervisor, &kind, setup);
    return service;
}

void pg_policy_service_destroy(struct pg_policy_service *service)
{
    if (service)
        pg_supervisor_finish(&service->supervisor);
    free(service);
}

void pg_policy_service_load(struct pg_policy_service *service, const struct pg_config *config)
{
    struct pg_supervisor *supervisor = &service->supervisor;
    if (!config->policy || !supervisor->keeper.in_force)
        service->hooks = config->policy ? ALL_BUT_CLASSIFY : 0;
    pg_supervisor_load(supervisor,
                       (struct pg_origin){config->policy, config->data_dir, config->policy_memory},
                       config->policy_timeout);
    pg_failure_log_end_period(&service->logged, supervisor->keeper.setup.log, false);
}
