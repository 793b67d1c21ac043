/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The promises that a run must keep. */
#include "world.h"

#define FIRST_PERIOD_S 30

static void require(struct world *world, bool holds, const struct source *source, const char *fault)
{
    if (!holds && !world->outcome.fault && world->scenario.without != NO_GUARD)
        world->outcome.fault = pg_format(world->pool, "%s: source %td, at %lld s", fault,
                                         source - world->sources, (long long)(world->now - EPOCH));
}

void judge_start(struct world *world, struct source *source, const struct job *job)
{
    struct node *node = &source->nodes[job->place];
    node->is_used_again |= world->now >= node->trouble.until;
    require(world, job->own_begin <= world->now, source, "a pilot lost its own begin time");
    require(world, !job->own_excluded->has[job->place], source, "a pilot lost its own exclusion");
}

/* Of back-off, that have passed since the token died. */
static unsigned periods(const struct world *world, const struct source *source)
{
    unsigned count = 0;
    time_t period = FIRST_PERIOD_S;
    for (time_t end = source->token.from + period; end <= world->now; end += period, count++)
        period = 2 * period < BACKOFF_MAX_S ? 2 * period : BACKOFF_MAX_S;
    return count;
}

static void judge_dead_token(struct world *world, struct source *source, const struct job *job)
{
    uint64_t waves = (uint64_t)2 * world->scenario.reach * world->scenario.slots;
    source->probes += job->is_probe;
    source->lost_to_token += !job->is_probe;
    world->outcome.probes += job->is_probe;
    world->outcome.lost_to_tokens += !job->is_probe;
    require(world, source->probes <= periods(world, source), source,
            "a dead token cost more than one probe a period");
    require(world,
            source->lost_to_token <= waves ||
                source->lost_to_token <= world->profile->backoff_after,
            source, "a dead token cost more than two waves");
}

/*
 * A restart forgets the strikes of a node that is not being avoided, and the repair of a missing
 * token all that the source knew of its nodes.
 */
static void judge_bad_node(struct world *world, struct source *source, const struct job *job)
{
    time_t waves = 2 + (world->now - source->nodes[job->place].trouble.from) / BACKOFF_MAX_S +
                   (source->token.ailment == TOKEN_MISSING ? 2 : 0) + world->has_restarted;
    world->outcome.lost_to_nodes++;
    require(world, ++source->lost_on[job->place] <= waves * world->scenario.slots, source,
            "a bad node cost more than two waves, and one each BackoffMax");
    require(world, !job->is_probe || source->token.ailment, source,
            "a bad node stopped the whole source");
}

void judge_failure(struct world *world, struct source *source, const struct job *job)
{
    source->has_failed = true;
    if (job->ailment == source->token.ailment)
        judge_dead_token(world, source, job);
    else if (job->ailment != world->scenario.of_a_tenth)
        judge_bad_node(world, source, job);
}

void judge_update(struct world *world, const struct source *source, const struct job *job)
{
    require(world, source->has_failed, source, "a healthy source was touched");
    require(world,
            job->shown.eligible == job->own_begin ||
                job->shown.eligible <= world->now + BACKOFF_MAX_S,
            source, "a wait is longer than BackoffMax");
}

void judge_look(struct world *world, const struct source *source)
{
    bool is_flowing = true;
    PG_EACH (told, world->told.sources) {
        if (told->id != source->id)
            continue;
        is_flowing = !told->delay_s;
        require(world, !told->is_probing || source->token.ailment || world->scenario.of_a_tenth,
                source, "a bad node stopped the whole source");
    }
    PG_EACH (each, source->jobs) {
        const struct job *job = *each;
        if (job->phase != PENDING)
            continue;
        require(world, !job->excluded->has_all, source, "an exclusion stranded a pilot");
        require(world,
                !is_flowing || !job->is_known || job->shown.eligible <= world->now ||
                    job->shown.eligible == job->own_begin,
                source, "a pilot still waits, though its source flows");
    }
}

void judge_end(struct world *world)
{
    for (unsigned i = 0; i < world->scenario.sources; i++) {
        const struct source *source = &world->sources[i];
        PG_EACH (each, source->jobs) {
            const struct job *job = *each;
            if (job->phase != PENDING)
                continue;
            require(world, job->own_begin > world->now, source, "a pilot was left in the queue");
            require(world, job->shown.eligible == job->own_begin, source,
                    "a pilot's own begin time did not come back");
            require(world, job->excluded == job->own_excluded, source,
                    "a pilot's own exclusions did not come back");
        }
        for (unsigned place = 0; place < world->scenario.reach; place++)
            require(world, !source->lost_on[place] || source->nodes[place].is_used_again, source,
                    "a repaired node was not used again");
    }
}
