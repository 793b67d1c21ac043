/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A model of pilotguard-launch: its messages, the checks' verdict, and the claims in ClaimDir. */
#include "core/verdict.h"
#include "launch/node/worker_protocol.h"
#include "tests/simulation/world.h"

bool sim_tell_worker(struct pg_io *io, pg_pairs message, pg_deadline deadline,
                     struct pg_error *error)
{
    (void)deadline, (void)error;
    struct sim_process *process = (struct sim_process *)io;
    if (process->worker == SIM_OWES_VERDICT) {
        process->holder_is_queued =
            (enum pg_queued)pg_pairs_get_number(message, PG_SAY_IS_QUEUED, 0);
        return true;
    }
    process->worker = pg_pairs_get(message, PG_SAY_TAG) ? SIM_OWES_TERMS : SIM_OWES_HELLO;
    process->request = message;
    process->asked_of = NULL;
    return true;
}

static void say_number(pg_pairs *message, const char *key, long long number)
{
    pg_pairs_add_number(&sim.pool, message, key, number);
}

static pg_pairs hello(const struct sim_job *job)
{
    pg_pairs message = {0};
    say_number(&message, PG_SAY_TIMEOUT, SIM_LAUNCH_TIMEOUT_MS);
    say_number(&message, PG_SAY_SEEMS_PILOT, true);
    say_number(&message, PG_SAY_MAY_NEED_STATE, job->lock && !sim.unknown_warns && !job->observe);
    return message;
}

static pg_pairs terms(const struct sim_job *job, const struct pg_tag *tag)
{
    pg_pairs message = {0};
    say_number(&message, PG_SAY_MODE, tag->observe ? PG_MODE_OBSERVE : PG_MODE_ENFORCE);
    say_number(&message, PG_SAY_DOUBT_ALLOWS, sim.unknown_warns);
    say_number(&message, PG_SAY_REQUEUE_ALLOWED, job->may_repeat);
    say_number(&message, PG_SAY_MIN_RUN_TIME, job->min_run_time);
    if (sim.claimed_warns)
        pg_pairs_add(&sim.pool, &message, PG_SAY_ONLY_WARNS, pg_reasons[PG_ALREADY_CLAIMED].name);
    if (sim.unknown_warns)
        pg_pairs_add(&sim.pool, &message, PG_SAY_ONLY_WARNS, pg_reasons[PG_STATE_UNKNOWN].name);
    return message;
}

static pg_pairs ask_of_holder(const struct sim_job *holder)
{
    pg_pairs message = {0};
    say_number(&message, PG_SAY_IS_QUEUED, holder->id);
    if (sim.options.without == SIM_RIVAL)
        return message;
    say_number(&message, PG_SAY_OWNER, holder->user_id);
    pg_pairs_add(&sim.pool, &message, PG_SAY_SUBMISSION,
                 holder->has_old_tag ? NULL : holder->submission);
    return message;
}

static void find(pg_findings *findings, enum pg_reason_id reason, bool only_warns)
{
    pg_add_finding(&sim.pool, findings, reason, "say the checks")->severity =
        only_warns ? PG_WARNING : PG_ERROR;
}

/* False if it must first learn whether the holder is in the queue. */
static bool claim_lock(struct sim_process *process, pg_findings *findings)
{
    struct sim_launch *launch = process->launch;
    struct sim_lock *lock = launch->job->lock;
    const char *owner = pg_pairs_get(process->request, PG_SAY_CLAIM_OWNER);
    bool is_taken = lock->claim && !pg_equal(lock->claim_owner, owner);
    if (is_taken && !lock->is_counted && process->asked_of != lock->claim)
        return false;
    if (is_taken && (lock->is_counted || process->holder_is_queued == PG_QUEUED_YES)) {
        find(findings, PG_ALREADY_CLAIMED, sim.claimed_warns);
    } else if (is_taken && process->holder_is_queued == PG_QUEUED_UNKNOWN) {
        find(findings, PG_STATE_UNKNOWN, sim.unknown_warns);
    } else {
        lock->claim = launch;
        lock->claim_owner = owner;
        launch->has_reserved = true;
    }
    return true;
}

static void claim_start(struct sim_launch *launch, pg_findings *findings)
{
    struct sim_job *job = launch->job;
    if (job->start_claim && job->start_claim != launch && sim.options.without != SIM_START_CLAIM) {
        find(findings, PG_ALREADY_STARTED, false);
        return;
    }
    job->start_claim = launch;
    launch->has_reserved = true;
}

/* In the order of checks/engine.c. */
static pg_pairs check(struct sim_process *process, const struct pg_tag *tag)
{
    struct sim_launch *launch = process->launch;
    const struct sim_job *job = launch->job;
    bool is_launch = !pg_pairs_get_number(process->request, PG_SAY_IS_STEP, 0);
    bool starts_once = is_launch && !job->steps && !job->may_repeat;
    pg_findings findings = {0};
    if (starts_once && pg_tag_has_start_mark(tag))
        find(&findings, PG_ALREADY_STARTED, false);
    else if (!launch->is_good && !pg_pairs_get_number(process->request, PG_SAY_NODE_IS_CHECKED, 0))
        find(&findings, PG_BIND_MISSING, false);

    bool claims = is_launch && sim.has_claim_dir && !tag->observe;
    const struct sim_launch *holder = job->lock ? job->lock->claim : NULL;
    if (claims && job->lock && !findings.count && !claim_lock(process, &findings)) {
        process->asked_of = holder;
        return ask_of_holder(holder->job);
    }
    if (claims && starts_once && !pg_findings_error(findings))
        claim_start(launch, &findings);

    pg_pairs verdict = {0};
    pg_pairs_add(&sim.pool, &verdict, PG_SAY_VERDICT, "");
    pg_findings_encode(&sim.pool, &verdict, findings);
    if (is_launch && job->lock && !sim.has_claim_dir && !findings.count) {
        say_number(&verdict, PG_SAY_LOCK, (long long)job->lock->key);
        say_number(&verdict, PG_SAY_LOCK_IS_COUNTED, job->lock->is_counted);
        pg_pairs_add(&sim.pool, &verdict, PG_SAY_LOCK_NAME, "the lock");
    }
    return verdict;
}

bool sim_hear_worker(struct pg_io *io, pg_pairs *message, pg_deadline deadline,
                     struct pg_error *error)
{
    (void)deadline, (void)error;
    struct sim_process *process = (struct sim_process *)io;
    const struct sim_job *job = process->launch->job;
    struct pg_tag tag;
    pg_tag_read(&sim.pool, pg_pairs_get(process->request, PG_SAY_TAG), &tag);
    if (process->worker == SIM_OWES_HELLO) {
        *message = hello(job);
    } else if (process->worker == SIM_OWES_TERMS) {
        *message = terms(job, &tag);
        process->worker = SIM_OWES_VERDICT;
    } else {
        if (!process->asked_of)
            sim_process_wait(
                sim.now < sim.faults_end_at ? sim_between(1, sim_percent(90) ? 50 : 7000) : 20);
        *message = check(process, &tag);
    }
    return true;
}
