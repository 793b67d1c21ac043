/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Builds a world from a seed, runs it until it is at rest, and has it judged. */
#include <stdlib.h>

#include "tests/simulation/world.h"

#define OUTAGE_MS (3 * PG_MINUTE)
#define AT_REST_BY_MS PG_HOUR

static void begin(struct sim_options options, unsigned nodes)
{
    sim = (struct sim_world){.options = options, .chance = options.seed, .mode = PG_MODE_ENFORCE};
    sim.now = sim_between(PG_MINUTE, 2 * PG_MINUTE);
    for (unsigned number = 1; number <= nodes; number++) {
        struct sim_node *node = PG_NEW(&sim.pool, struct sim_node);
        node->name = pg_format(&sim.pool, "c%u", number);
        PG_PUSH(&sim.pool, &sim.nodes, node);
    }
}

static struct sim_result finish(void)
{
    sim_slurm_start(0);
    sim_judge(sim_run_until(sim.now + AT_REST_BY_MS));
    PG_EACH (launch, sim.launches)
        sim_process_kill(&(*launch)->process);
    PG_EACH (node, sim.nodes)
        sim_process_kill(&(*node)->sender);
    free(sim.ledger);
    pg_pool_clear(&sim.pool);
    return sim.result;
}

void sim_submit_some_job(pg_millis delay)
{
    struct sim_job *job = PG_NEW(&sim.pool, struct sim_job);
    job->user_id = sim_percent(80) ? 1000 : 1001;
    if (sim.crashes && sim_percent(20)) {
        sim_slurm_submit(job, delay);
        SIM_TRACE("job %u of user %u is no pilot", job->id, job->user_id);
        return;
    }
    job->site = sim_percent(60) ? "a" : "b";
    job->lock = sim_percent(sim.racing_percent) ? sim.lock : NULL;
    job->has_old_tag = sim_percent(sim.old_tag_percent);
    if (sim_percent(25)) {
        job->steps = (unsigned)sim_between(1, 4);
    } else {
        job->requeues = (unsigned)sim_between(0, 2);
        job->may_repeat = sim_percent(5);
    }
    job->min_run_time = sim_percent(50) ? PG_SECOND : 0;
    job->observe = sim_percent(5);
    sim_slurm_submit(job, delay);
    SIM_TRACE("job %u of user %u has %u steps, %u requeues, %s lock, and the tag %s", job->id,
              job->user_id, job->steps, job->requeues, job->lock ? "the" : "no",
              job->first_comment);
}

struct sim_result sim_run_schedule(struct sim_options options)
{
    begin(options, 1 + (unsigned)(options.seed % 3));
    sim.has_claim_dir = sim_percent(30);
    sim.claimed_warns = sim_percent(3);
    sim.unknown_warns = sim_percent(5);
    sim.bad_percent = sim_percent(50) ? 0 : 30;
    PG_EACH (node, sim.nodes)
        (*node)->clock_error_s = sim_percent(25) ? sim_between(-30, 30) : 0;

    struct sim_lock *lock = sim.lock = PG_NEW(&sim.pool, struct sim_lock);
    lock->key = sim_random();
    lock->is_counted = sim_percent(60);
    SIM_TRACE("there is %s ClaimDir, and the lock is %scounted", sim.has_claim_dir ? "a" : "no",
              lock->is_counted ? "" : "not ");
    sim.racing_percent = sim_percent(50) ? 0 : 85;
    sim.old_tag_percent = sim_percent(70) ? 0 : 80;
    for (pg_millis left = sim_between(1, 4); left; left--)
        sim_submit_some_job(sim_between(0, sim_percent(60) ? 20 : 20 * PG_SECOND));
    if (sim_percent(60))
        sim_slurm_save();
    sim_plan_faults();
    return finish();
}

static void come_back(void *unused)
{
    (void)unused;
    sim_slurm_start(0);
}

static void go_away(void *unused)
{
    sim_slurm_stop(false);
    sim_after(OUTAGE_MS, NULL, come_back, unused);
}

struct sim_result sim_run_outage(struct sim_options options, unsigned nodes)
{
    begin(options, nodes);
    PG_EACH (node, sim.nodes) {
        struct sim_job *job = PG_NEW(&sim.pool, struct sim_job);
        job->node = *node;
        job->site = "a";
        sim_slurm_submit(job, 0);
    }
    sim_after(1, NULL, go_away, NULL);
    return finish();
}
