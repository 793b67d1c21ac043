/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard-queue: the real planner and memory, with requests that take time, and sudden death. */
#include <string.h>

#include "world.h"

#define LOAD_MS 100
#define UPDATE_MS 15
#define RESTART_MS 500
#define MOST_ROUNDS 4
#define RESTART_AT_KILL 5 /* slurmctld goes with that one */
/* Far longer than the real worker's, to save time. Nothing may hang on how often it looks. */
#define STEERING_PAUSE_S 30
#define SETTLE_EVERY_MS (10 * PG_SECOND)

struct look {
    struct world *world;
    struct source *source;
    struct pg_pool pool;
    pg_watched_pilots pilots;
};

static void save(struct look *look)
{
    struct source *source = look->source;
    pg_pool_clear(&source->file_pool);
    source->file = (struct pg_text){.pool = &source->file_pool};
    pg_watched_pilots_encode(&source->file, look->pilots);
}

static void load(struct look *look)
{
    struct world *world = look->world;
    struct source *source = look->source;
    pg_queue jobs = {0};
    pg_watched_pilots earlier = {0};
    if (source->file.length) {
        char *bytes = pg_alloc(&look->pool, source->file.length, 1);
        memcpy(bytes, source->file.bytes, source->file.length);
        pg_watched_pilots_decode(&look->pool, bytes, source->file.length, &earlier);
    }
    PG_EACH (each, source->jobs) {
        struct job *job = *each;
        if (world->scenario.upsets && job->is_known && !job->shown.array_id &&
            !chance_below(world, 50))
            job->shown.admin_comment = "overwritten";
        job->shown.excluded_nodes = job->excluded->text;
        PG_PUSH(&look->pool, &jobs, job->shown);
    }
    look->pilots = pg_watched_pilots_find(&look->pool, jobs, earlier, world->now);
    slurm_pass_time(world, LOAD_MS);
}

static struct job *pending_job(const struct source *source, uint32_t id)
{
    PG_EACH (job, source->jobs)
        if ((*job)->shown.id == id && (*job)->phase == PENDING)
            return *job;
    return NULL;
}

static void carry_out(struct look *look, const struct pg_change *change)
{
    struct world *world = look->world;
    struct source *source = look->source;
    struct pg_watched_pilot *pilot = change->pilot;
    slurm_pass_time(world, UPDATE_MS);
    struct job *job = pending_job(source, pilot->id);
    pilot->is_waiting = job;
    if (!job)
        return;
    if (change->splits) {
        slurm_split(world, source, job);
        source->look_at = world->now;
    }
    if (change->sets_begin) {
        pilot->job->eligible = change->begin ? change->begin : pilot->own_begin;
        job->shown.eligible = pilot->job->eligible > world->now ? pilot->job->eligible : world->now;
    }
    if (change->sets_excluded) {
        pilot->job->excluded_nodes = change->excluded ? change->excluded : pilot->own_excluded;
        job->excluded = slurm_exclusion(world, source, pilot->job->excluded_nodes);
    }
    if (change->is_trial) {
        struct pg_fit fit = change->fit;
        fit.fits = !job->excluded->has_all || world->scenario.without == NO_TRIAL;
        PG_PUSH(world->pool, &source->fits, fit);
    }
    judge_update(world, source, job);
}

/* False if the worker was killed. */
static bool steer(struct look *look)
{
    struct world *world = look->world;
    struct source *source = look->source;
    struct pg_plan plan;
    bool has_trials = true;
    for (unsigned round = 0; has_trials && round <= MOST_ROUNDS; round++) {
        pg_fits_sort(&source->fits, world->now);
        plan = pg_plan_queue(&look->pool, &world->told, source->fits, look->pilots, world->now);
        PG_EACH (change, plan.changes)
            pg_change_intend(change);
        if (plan.changes.count && world->scenario.without != NO_SAVING_FIRST)
            save(look);
        has_trials = false;
        PG_EACH (change, plan.changes) {
            if (world->scenario.upsets && !chance_below(world, world->scenario.upsets))
                return false;
            has_trials |= change->is_trial;
            carry_out(look, change);
        }
    }
    if (plan.stuck.count && world->scenario.without != NO_WORD_OF_STUCK)
        pg_backoff_learn_stuck(world->table, world->config, plan.stuck.items[0]);
    if (plan.is_steering && !source->look_at)
        source->look_at = world->now + STEERING_PAUSE_S;
    return true;
}

static bool look_at(struct world *world, struct source *source)
{
    struct look look = {world, source, .pool = {0}};
    uint32_t first_unseen = world->next_id;
    source->look_at = 0;
    load(&look);
    bool is_alive = steer(&look);
    if (is_alive) {
        save(&look);
        judge_look(world, source);
        PG_EACH (job, source->jobs)
            (*job)->is_known = (*job)->shown.id < first_unseen;
    }
    pg_pool_clear(&look.pool);
    return is_alive;
}

static void start_again(struct world *world)
{
    if (++world->outcome.kills == RESTART_AT_KILL)
        hooks_restart(world);
    slurm_pass_time(world, RESTART_MS);
    world->is_told = false;
    for (unsigned i = 0; i < world->scenario.sources; i++)
        world->sources[i].fits.count = 0;
}

/* A source is looked at as soon as the table says something else of it. */
static void take_table(struct world *world)
{
    struct pg_pool scratch = {0};
    uint64_t *digests = pg_alloc(&scratch, world->scenario.sources, sizeof *digests);
    pg_pool_clear(&world->told_pool);
    world->told = hooks_send_table(world, &world->told_pool);
    world->is_told = true;
    PG_EACH (told, world->told.sources) {
        uint64_t *digest = &digests[told->user_id - FIRST_USER];
        if (told->avoids_until)
            PG_EACH (node, world->told.nodes)
                *digest += node->source == told->id ? pg_steered_value_of_text(node->name) : 0;
        if (*digest || told->delay_s)
            *digest += 2 * told->failed_in + told->is_probing + 1;
    }
    for (unsigned i = 0; i < world->scenario.sources; i++) {
        struct source *source = &world->sources[i];
        source->look_at = digests[i] != source->digest ? world->now : source->look_at;
        source->digest = digests[i];
    }
    pg_pool_clear(&scratch);
}

void worker_step(struct world *world)
{
    if (!world->is_told || world->told.version != world->table->version ||
        world->clock % SETTLE_EVERY_MS < TICK_MS)
        take_table(world);
    for (unsigned i = 0; i < world->scenario.sources; i++) {
        struct source *source = &world->sources[i];
        if (source->look_at && source->look_at <= world->now && !look_at(world, source)) {
            source->look_at = world->now;
            start_again(world);
            return;
        }
    }
    world->table->steered = world->told.version;
}
