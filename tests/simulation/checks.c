/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A model of a launch up to the verdict of its checks: spank/step_identity.c, and the claims. */
#include "tests/simulation/world.h"

static enum pg_obstacle claim_lock(struct sim_launch *launch)
{
    struct sim_lock *lock = launch->job->lock;
    const struct sim_launch *holder = lock->claim;
    if (holder && !(holder->job == launch->job && launch->job->steps)) {
        if (!lock->is_counted && !sim_slurm_answers()) {
            launch->caller.went_unanswered = true;
            return PG_OBSTACLE_LOCK_UNKNOWN;
        }
        if (lock->is_counted || holder->job->record.state != SIM_ENDED)
            return PG_OBSTACLE_CLAIMED;
    }
    lock->claim = launch;
    launch->has_reserved = true;
    return PG_OBSTACLE_NONE;
}

static enum pg_obstacle claim_start(struct sim_launch *launch)
{
    if (launch->job->start_claim && sim.options.without != SIM_START_CLAIM)
        return PG_OBSTACLE_STARTED;
    launch->job->start_claim = launch;
    launch->has_reserved = true;
    return PG_OBSTACLE_NONE;
}

/* In the order of checks/engine.c. */
static enum pg_obstacle find_obstacle(struct sim_launch *launch)
{
    const struct sim_job *job = launch->job;
    bool starts_once = !job->steps && !job->may_repeat;
    if (starts_once && pg_tag_has_start_mark(&launch->tag))
        return PG_OBSTACLE_STARTED;
    if (!launch->is_good || !sim.has_claim_dir || launch->tag.observe)
        return PG_OBSTACLE_NONE;
    enum pg_obstacle obstacle = job->lock ? claim_lock(launch) : PG_OBSTACLE_NONE;
    if (obstacle && !(obstacle == PG_OBSTACLE_CLAIMED ? sim.claimed_warns : sim.unknown_warns))
        return obstacle;
    return starts_once ? claim_start(launch) : PG_OBSTACLE_NONE;
}

static void finish_checks(void *subject)
{
    struct sim_launch *launch = subject;
    const struct sim_job *job = launch->job;
    launch->found_by_checks = find_obstacle(launch);
    launch->admission = (struct pg_admission){
        .message = {.launch = launch->id,
                    .job = job->key,
                    .lock = job->lock && !sim.has_claim_dir && launch->is_good ? job->lock->key : 0,
                    .job_id = job->id,
                    .node = launch->node->name,
                    .starts = launch->is_good && !launch->found_by_checks,
                    .may_repeat = job->may_repeat,
                    .is_shared = job->steps},
        .mode = launch->tag.observe ? PG_MODE_OBSERVE : PG_MODE_ENFORCE,
        .restarted = launch->record.restarts,
        .lock_is_counted = job->lock && job->lock->is_counted,
        .claimed_warns = sim.claimed_warns,
        .unknown_warns = sim.unknown_warns};
    sim_admit(launch);
}

static void after_load(struct sim_caller *caller);

static void load_again(void *subject)
{
    struct sim_launch *launch = subject;
    if (sim.now < launch->deadline) {
        sim_load(&launch->caller, launch->job, launch->deadline, after_load);
    } else if (launch->job->lock && !sim.unknown_warns && !launch->job->record.tag.observe) {
        SIM_TRACE("%04x refuses, since it cannot read its job", (uint16_t)launch->id);
        sim_slurm_complete(launch);
    } else {
        sim_run_as_step(launch);
    }
}

static void after_load(struct sim_caller *caller)
{
    struct sim_launch *launch = caller->owner;
    const struct sim_job *job = launch->job;
    launch->has_record = caller->response.status == SIM_SERVED;
    if (job->steps && !launch->has_record) {
        pg_millis pause = sim_retry_pause(launch->failures++ / 2);
        pg_millis left = launch->deadline - sim.now;
        sim_after(pause < left ? pause : left, launch->node, load_again, launch);
        return;
    }
    if (launch->failures)
        launch->deadline = sim.now + SIM_LAUNCH_TIMEOUT_MS;
    launch->failures = 0;
    launch->record = caller->response.record;
    launch->tag = launch->has_record
                      ? launch->record.tag
                      : (struct pg_tag){.profile = "p", .observe = job->record.tag.observe};
    if (sim_outbox_knows_start(launch) && !pg_tag_has_start_mark(&launch->tag))
        launch->tag.started = launch->node->name;

    if (job->steps && pg_tag_has_start_mark(&launch->tag))
        sim_run_as_step(launch);
    else
        sim_after(sim.now < sim.faults_end_at ? sim_between(1, sim_percent(90) ? 50 : 7000) : 20,
                  launch->node, finish_checks, launch);
}

void sim_launch_begin(void *subject)
{
    struct sim_launch *launch = subject;
    launch->began_at = sim.now;
    launch->deadline = sim.now + SIM_LAUNCH_TIMEOUT_MS;
    sim_load(&launch->caller, launch->job, sim.now + SIM_REQUEST_TIMEOUT_MS, after_load);
}
