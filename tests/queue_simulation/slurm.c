/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm: a free slot gets the oldest pilot that may have it, and the lowest nodes go first. */
#include <stdlib.h>

#include "slurm/client/hostlist.h"
#include "world.h"

#define SCHEDULE_EVERY_MS 500
#define LONGEST_CHECKS_MS 1500
#define LONGEST_FAILING_RUN_S 8
#define LONGEST_LINGERING_MS (30 * PG_SECOND)
#define MIN_JOB_AGE_MS (10 * PG_SECOND)

const struct exclusion *slurm_exclusion(struct world *world, struct source *source,
                                        const char *text)
{
    text = pg_empty(text) ? NULL : text;
    for (size_t i = source->exclusions.count; i-- > 0;)
        if (pg_steered_value_of_text(source->exclusions.items[i]->text) ==
            pg_steered_value_of_text(text))
            return source->exclusions.items[i];
    struct pg_pool scratch = {0};
    struct exclusion *exclusion = PG_NEW(world->pool, struct exclusion);
    pg_strings names = pg_hostlist_expand(&scratch, text);
    unsigned count = 0;
    exclusion->text = pg_copy(world->pool, text);
    exclusion->has = pg_alloc(world->pool, world->scenario.reach, sizeof(bool));
    PG_EACH (name, names) {
        ptrdiff_t place = &world->nodes[strtoul(*name + 1, NULL, 10)] - source->nodes;
        count += !exclusion->has[place];
        exclusion->has[place] = true;
    }
    exclusion->has_all = count == world->scenario.reach;
    PG_PUSH(world->pool, &source->exclusions, exclusion);
    pg_pool_clear(&scratch);
    return exclusion;
}

struct job *slurm_add_job(struct world *world, struct source *source, struct job job)
{
    struct job *added = PG_NEW(world->pool, struct job);
    *added = job;
    added->shown.id = world->next_id++;
    PG_PUSH(world->pool, &source->jobs, added);
    return added;
}

/* The last task keeps the array's record. */
struct job *slurm_split(struct world *world, struct source *source, struct job *array)
{
    struct job *task =
        array->shown.waiting_tasks > 1 ? slurm_add_job(world, source, *array) : array;
    array->shown.waiting_tasks -= array->shown.waiting_tasks > 0;
    task->shown.waiting_tasks = 0;
    task->is_known &= task == array;
    return task;
}

static void enter(const struct world *world, struct job *job, enum phase phase, pg_millis time)
{
    job->phase = phase;
    job->phase_ends = world->clock + time;
}

static bool is_throttled(const struct world *world, const struct source *source)
{
    return world->scenario.throttle && source->running >= world->scenario.throttle;
}

static bool try_to_start(struct world *world, struct source *source, struct job *job)
{
    unsigned place = 0;
    while (place < world->scenario.reach &&
           (source->nodes[place].used == world->scenario.slots || job->excluded->has[place]))
        place++;
    if (place == world->scenario.reach)
        return false;
    job = slurm_split(world, source, job);
    job->place = place;
    job->shown.first_node = source->nodes[place].name;
    job->shown.pending = job->shown.awaits_others = false;
    job->shown.active = true;
    job->shown.started = world->now;
    job->is_probe = hooks_is_probing(world, source);
    source->nodes[place].used++;
    source->running++;
    enter(world, job, CHECKING, chance_below(world, LONGEST_CHECKS_MS));
    judge_start(world, source, job);
    return true;
}

static void schedule(struct world *world, struct source *source)
{
    const struct exclusion *hopeless = NULL;
    for (size_t i = 0; i < source->jobs.count; i++) {
        struct job *job = source->jobs.items[i];
        while (job->phase == PENDING && job->shown.eligible <= world->now &&
               job->excluded != hopeless && !is_throttled(world, source))
            if (!try_to_start(world, source, job))
                hopeless = job->excluded;
        job->shown.awaits_others = job->phase == PENDING && is_throttled(world, source);
    }
}

static enum ailment ailment_of(struct world *world, const struct source *source,
                               const struct job *job)
{
    if (is_troubled(world, source->token))
        return source->token.ailment;
    if (is_troubled(world, source->nodes[job->place].trouble))
        return source->nodes[job->place].trouble.ailment;
    return chance_below(world, 10) ? SOUND : world->scenario.of_a_tenth;
}

static void fail(struct world *world, struct source *source, struct job *job, enum pg_event event)
{
    hooks_report(world, source, job, event);
    judge_failure(world, source, job);
    enter(world, job, LINGERING,
          world->scenario.without == NO_LINGERING ? 0 : LONGEST_LINGERING_MS);
}

static void launch(struct world *world, struct source *source, struct job *job)
{
    unsigned usual = world->scenario.run_time;
    job->ailment = ailment_of(world, source, job);
    if (job->ailment && job->ailment < SHORT_RUN) {
        fail(world, source, job, PG_EVENT_LAUNCH);
        return;
    }
    hooks_report(world, source, job, PG_EVENT_LAUNCH);
    unsigned seconds = job->ailment ? 1 + chance_below(world, LONGEST_FAILING_RUN_S)
                                    : usual + chance_below(world, usual / 2);
    enter(world, job, RUNNING, seconds * PG_SECOND);
}

static void end(struct world *world, struct source *source, struct job *job)
{
    source->nodes[job->place].used--;
    source->running--;
    world->outcome.completed += !job->ailment;
    job->shown.active = false;
    job->shown.ended = world->now;
    job->shown.end_state = job->ailment ? "FAILED" : "COMPLETED";
    enter(world, job, ENDED, MIN_JOB_AGE_MS);
}

/* False once Slurm has forgotten the job. */
static bool advance(struct world *world, struct source *source, struct job *job)
{
    bool is_due = job->phase_ends <= world->clock;
    if (job->phase == ENDED)
        return !is_due;
    if (job->phase == CHECKING && is_due)
        launch(world, source, job);
    else if (job->phase == RUNNING && is_due && job->ailment)
        fail(world, source, job, PG_EVENT_END);
    else if ((job->phase != PENDING && is_due) ||
             (job->phase == LINGERING && !pg_backoff_is_unsafe(world->table, source->id)))
        end(world, source, job);
    return true;
}

static void dispatch(struct world *world, struct source *source)
{
    unsigned waiting = 0;
    PG_EACH (job, source->jobs)
        if ((*job)->phase == PENDING && (*job)->own_begin <= world->now)
            waiting += (*job)->shown.waiting_tasks ? (*job)->shown.waiting_tasks : 1;
    if (world->scenario.throttle && waiting < world->scenario.depth / 2)
        hooks_submit(world, source, world->scenario.depth);
    for (; !world->scenario.throttle && waiting < world->scenario.depth; waiting++)
        hooks_submit(world, source, 0);
}

static void tick(struct world *world)
{
    const struct scenario *scenario = &world->scenario;
    unsigned first = chance_below(world, scenario->sources);
    for (unsigned i = 0; i < scenario->sources; i++) {
        struct source *source = &world->sources[(first + i) % scenario->sources];
        size_t kept = 0;
        PG_EACH (job, source->jobs)
            if (advance(world, source, *job))
                source->jobs.items[kept++] = *job;
        source->jobs.count = kept;
        if (world->clock % (scenario->run_time / 2 * PG_SECOND) == TICK_MS &&
            world->now < EPOCH + scenario->duration)
            dispatch(world, source);
        if (world->clock % SCHEDULE_EVERY_MS == 0)
            schedule(world, source);
    }
}

void slurm_pass_time(struct world *world, pg_millis time)
{
    pg_millis end_at = world->clock + time;
    while ((world->clock / TICK_MS + 1) * TICK_MS <= end_at) {
        world->clock = (world->clock / TICK_MS + 1) * TICK_MS;
        world->now = EPOCH + world->clock / PG_SECOND;
        tick(world);
    }
    world->clock = end_at;
}
