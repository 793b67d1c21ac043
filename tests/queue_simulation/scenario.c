/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Laying out a cluster and its faults from a seed, and running it. */
#include "world.h"

/* After the last repair: for the longest avoidance to end, and the queue to empty. */
#define AFTERMATH_S (3 * BACKOFF_MAX_S)

unsigned chance_below(struct world *world, unsigned bound)
{
    world->chance = world->chance * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)((world->chance >> 32) * bound >> 32);
}

bool is_troubled(const struct world *world, struct trouble trouble)
{
    return trouble.ailment && trouble.from <= world->now && world->now < trouble.until;
}

/* It is over while pilots are still being submitted, so that a repaired node has some to run. */
static struct trouble draw_trouble(struct world *world, enum ailment ailment)
{
    unsigned span = world->scenario.duration - 2 * BACKOFF_MAX_S;
    time_t from = world->scenario.strikes_at_once ? 0 : chance_below(world, span / 4);
    return (struct trouble){ailment, EPOCH + from, EPOCH + span - chance_below(world, span / 4)};
}

/* Bad racks lie so far apart that no source has more bad nodes than AvoidNodes. */
static void lay_out_nodes(struct world *world)
{
    const struct scenario *scenario = &world->scenario;
    world->nodes = pg_alloc(world->pool, scenario->nodes, sizeof *world->nodes);
    for (unsigned i = 0; i < scenario->nodes; i++)
        world->nodes[i].name = pg_format(world->pool, "n%u", i);
    for (unsigned rack = 0; rack < scenario->bad_racks; rack++) {
        struct trouble trouble = draw_trouble(world, scenario->of_racks);
        for (unsigned i = 0; i < scenario->rack_size; i++)
            world->nodes[rack * (scenario->nodes / scenario->bad_racks) + i].trouble = trouble;
    }
}

static void lay_out_sources(struct world *world)
{
    const struct scenario *scenario = &world->scenario;
    world->sources = pg_alloc(world->pool, scenario->sources, sizeof *world->sources);
    for (unsigned i = 0; i < scenario->sources; i++) {
        struct source *source = &world->sources[i];
        unsigned first = i * (scenario->nodes / scenario->sources);
        unsigned last_first = scenario->nodes - scenario->reach;
        source->entry =
            (struct pg_journal_entry){.profile = world->profile->name, .user_id = FIRST_USER + i};
        pg_pairs_add(world->pool, &source->entry.captures, "site", "STFC");
        source->id = pg_backoff_id(&source->entry);
        source->nodes = &world->nodes[first < last_first ? first : last_first];
        source->lost_on = pg_alloc(world->pool, scenario->reach, sizeof *source->lost_on);
    }
    for (unsigned i = 0; i < scenario->dead_tokens; i++) {
        enum ailment in_turn = i % 2 ? TOKEN_MISSING : TOKEN_EXPIRED;
        world->sources[chance_below(world, scenario->sources)].token =
            draw_trouble(world, scenario->of_tokens ? scenario->of_tokens : in_turn);
    }
}

static bool has_ailment(const struct scenario *scenario, enum ailment ailment)
{
    return scenario->of_racks == ailment || scenario->of_a_tenth == ailment;
}

static void configure(struct world *world)
{
    const struct scenario *scenario = &world->scenario;
    world->config = pg_config_default(world->pool);
    world->profile = (struct pg_profile *)pg_config_profile(world->config, PG_OPT_IN_PROFILE);
    world->profile->backoff_max = BACKOFF_MAX_S * PG_SECOND;
    if (has_ailment(scenario, SHORT_RUN) || scenario->seed % 2)
        world->profile->min_run_time = MIN_RUN_TIME_S * PG_SECOND;
    if (scenario->without == NO_AVOIDING)
        world->profile->avoid_nodes = 0;
    world->table = PG_NEW(world->pool, struct pg_backoff);
}

struct outcome simulate_queue(struct pg_pool *pool, struct scenario scenario)
{
    struct pg_pool own = {0};
    struct world world = {&own,         scenario,     .chance = scenario.seed,
                          .now = EPOCH, .next_id = 1, .next_submission = 1};
    time_t end = EPOCH + scenario.duration + (scenario.of_a_tenth ? 0 : AFTERMATH_S);
    configure(&world);
    lay_out_nodes(&world);
    lay_out_sources(&world);
    while (world.now < end && !world.outcome.fault) {
        slurm_pass_time(&world, TICK_MS);
        if (scenario.without != NO_GUARD)
            worker_step(&world);
    }
    if (!scenario.of_a_tenth)
        judge_end(&world);

    world.outcome.fault = pg_copy(pool, world.outcome.fault);
    for (unsigned i = 0; i < scenario.sources; i++)
        pg_pool_clear(&world.sources[i].file_pool);
    pg_pool_clear(&world.told_pool);
    pg_pool_clear(&own);
    return world.outcome;
}
