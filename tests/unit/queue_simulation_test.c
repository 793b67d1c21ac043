/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Bad nodes and dead tokens under deep queues. The table of sources, its codec, the planner and the
 * worker's memory are real; Slurm, the dispatchers and the worker's loop are models. A wave is as
 * many pilots as start at once, and tests/queue_simulation/judge.c has the bounds. A bad script
 * fails within eight seconds. Prologs, pauses, deadlines and pilots that fit different nodes are
 * left to backoff_test.c, plan_test.c and the cluster tests.
 */

#include "tests/queue_simulation/queue_simulation.h"
#include "unit.h"

static const struct size {
    unsigned nodes, slots;
} sizes[] = {{1, 1}, {1, 4}, {2, 1}, {2, 4}, {5, 2}, {12, 4}};

static struct scenario small(struct size size, uint64_t seed)
{
    return (struct scenario){seed,
                             .nodes = size.nodes,
                             .slots = size.slots,
                             .rack_size = 1,
                             .sources = 1,
                             .reach = size.nodes,
                             .depth = size.nodes * size.slots + 12,
                             .run_time = 60,
                             .duration = 2700,
                             .strikes_at_once = seed / 2 % 2};
}

static struct scenario with_bad_node(struct size size, uint64_t seed, enum ailment ailment)
{
    struct scenario scenario = small(size, seed);
    scenario.bad_racks = 1;
    scenario.of_racks = ailment;
    return scenario;
}

static struct scenario with_dead_token(struct size size, uint64_t seed, enum ailment ailment)
{
    struct scenario scenario = small(size, seed);
    scenario.dead_tokens = 1;
    scenario.of_tokens = ailment;
    return scenario;
}

static const char *describe(struct scenario scenario)
{
    return pg_format(pool, "seed %u, %u nodes of %u slots, runs of %u s, ailments %d %d %d",
                     (unsigned)scenario.seed, scenario.nodes, scenario.slots, scenario.run_time,
                     scenario.of_racks, scenario.of_tokens, scenario.of_a_tenth);
}

static struct outcome run(struct scenario scenario)
{
    struct outcome outcome = simulate_queue(pool, scenario);
    if (outcome.fault)
        fail_msg("%s (%s)", outcome.fault, describe(scenario));
    return outcome;
}

TEST(five_thousand_nodes_and_a_hundred_sources_outlive_bad_racks_dead_tokens_and_kills)
{
    struct outcome outcome = run((struct scenario){
        1, .nodes = 5000, .slots = 1, .rack_size = 20, .sources = 100, .reach = 100, .depth = 40,
        .run_time = 300, .duration = 2000, .bad_racks = 4, .dead_tokens = 8,
        .of_racks = MOUNT_MISSING, .upsets = 500});
    assert_true(outcome.lost_to_nodes && outcome.lost_to_tokens && outcome.probes && outcome.kills);
    assert_true(outcome.completed > 20000);
}

TEST(a_bad_node_costs_two_waves_and_is_used_again_once_repaired)
{
    static const enum ailment ailments[] = {MOUNT_MISSING, SHORT_RUN, SCRIPT_FAILED};
    uint64_t seed = 0;
    for (size_t i = 0; i < PG_COUNT(sizes); i++)
        for (size_t j = 0; j < PG_COUNT(ailments) && sizes[i].nodes > 1; j++)
            assert_true(run(with_bad_node(sizes[i], ++seed, ailments[j])).lost_to_nodes);
}

TEST(a_dead_token_costs_two_waves_and_then_one_probe_a_period)
{
    for (size_t i = 0; i < PG_COUNT(sizes); i++) {
        assert_true(run(with_dead_token(sizes[i], i, TOKEN_EXPIRED)).probes);
        assert_true(run(with_dead_token(sizes[i], i + 1, TOKEN_MISSING)).probes);
    }
}

TEST(so_it_is_for_an_array_that_is_at_its_throttle)
{
    struct scenario scenarios[] = {with_bad_node((struct size){3, 4}, 2, MOUNT_MISSING),
                                   with_dead_token((struct size){3, 4}, 1, TOKEN_EXPIRED),
                                   with_dead_token((struct size){3, 4}, 2, TOKEN_MISSING)};
    for (size_t i = 0; i < PG_COUNT(scenarios); i++) {
        scenarios[i].throttle = 6;
        struct outcome outcome = run(scenarios[i]);
        assert_true(outcome.lost_to_nodes || outcome.probes);
    }
}

TEST(a_source_with_a_tenth_of_bad_pilots_keeps_four_fifths_of_its_throughput)
{
    static const enum ailment ailments[] = {MOUNT_MISSING, TOKEN_EXPIRED, SHORT_RUN, SCRIPT_FAILED};
    for (size_t i = 0; i < PG_COUNT(sizes) * PG_COUNT(ailments); i++) {
        struct scenario scenario = small(sizes[i / PG_COUNT(ailments)], i + i / PG_COUNT(ailments));
        scenario.of_a_tenth = ailments[i % PG_COUNT(ailments)];
        scenario.run_time = i % 3 ? 20 : 120;
        scenario.duration = 3600;
        unsigned guarded = run(scenario).completed;
        scenario.without = NO_GUARD;
        unsigned unguarded = run(scenario).completed;
        if (guarded * 5 < unguarded * 4 || !unguarded)
            fail_msg("%u pilots of %u completed (%s)", guarded, unguarded, describe(scenario));
    }
}

static const char *fault_without(enum safeguard safeguard, struct scenario scenario)
{
    run(scenario);
    scenario.without = safeguard;
    const char *fault = simulate_queue(pool, scenario).fault;
    return fault ? fault : "no fault";
}

TEST(each_safeguard_is_missed_when_it_is_taken_out)
{
    struct scenario node = with_bad_node((struct size){2, 4}, 2, MOUNT_MISSING);
    struct scenario token = with_dead_token((struct size){2, 4}, 2, TOKEN_MISSING);
    node.depth = 200;
    node.run_time = 20;
    assert_contains(fault_without(NO_LINGERING, node), "a bad node cost more");
    assert_contains(fault_without(NO_AVOIDING, node), "a bad node");
    assert_contains(fault_without(NO_TRIAL, token), "stranded");
    assert_contains(fault_without(NO_WORD_OF_STUCK, token), "a dead token cost more");
    token.upsets = 150;
    token.depth = 100;
    token.run_time = 20;
    assert_contains(fault_without(NO_SAVING_FIRST, token), "a pilot");
}

RUN(CASE(five_thousand_nodes_and_a_hundred_sources_outlive_bad_racks_dead_tokens_and_kills),
    CASE(a_bad_node_costs_two_waves_and_is_used_again_once_repaired),
    CASE(a_dead_token_costs_two_waves_and_then_one_probe_a_period),
    CASE(so_it_is_for_an_array_that_is_at_its_throttle),
    CASE(a_source_with_a_tenth_of_bad_pilots_keeps_four_fifths_of_its_throughput),
    CASE(each_safeguard_is_missed_when_it_is_taken_out))
