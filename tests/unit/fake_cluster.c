/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/unit/fake_cluster.h"

#define START 1800000000

struct pg_look fake_cluster;

void fake_cluster_create(void)
{
    fake_cluster =
        (struct pg_look){.snapshot = {.now = START,
                                      .settings = {.cluster = "test",
                                                   .started = START - 86400,
                                                   .topology_takes_dynamic_nodes = true}},
                         .limits = {.grace = GRACE_S, .most_dead = PG_USUAL, .cooldown = PG_USUAL}};
}

struct pg_node *fake_node(const char *name, const char *state)
{
    if (!pg_nodes_find(fake_cluster.snapshot.nodes, name)) {
        PG_PUSH(pool, &fake_cluster.snapshot.nodes,
                (struct pg_node){.name = name,
                                 .address = pg_format(pool, "%s.test", name),
                                 .port = 6818,
                                 .slurmd_started = START - 3600});
        pg_nodes_sort(fake_cluster.snapshot.nodes);
    }
    struct pg_node *node = pg_nodes_find(fake_cluster.snapshot.nodes, name);
    assert_true(pg_node_state_parse(pool, state, &node->state));
    return node;
}

struct pg_queued_job *fake_completing_job(uint32_t id, const char *nodes)
{
    pg_queue *jobs = &fake_cluster.snapshot.jobs;
    PG_PUSH(pool, jobs,
            (struct pg_queued_job){
                .id = id, .label = pg_format(pool, "%u", id), .completing = true, .nodes = nodes});
    return &jobs->items[jobs->count - 1];
}

struct pg_reservation *fake_reservation(const char *name, const char *nodes)
{
    pg_reservations *all = &fake_cluster.snapshot.reservations;
    PG_PUSH(pool, all, (struct pg_reservation){name, nodes, START, START + 86400, .maint = true});
    return &all->items[all->count - 1];
}

struct pg_analysis *fake_look(int64_t later)
{
    fake_cluster.snapshot.now += later;
    struct pg_analysis *analysis =
        pg_analyse(pool, &fake_cluster.snapshot, &fake_cluster.memory, fake_cluster.limits);
    struct pg_error error;
    assert_true(pg_memory_decode(pool, pg_memory_encode(pool, &analysis->memory),
                                 &fake_cluster.memory, &error));
    return analysis;
}

const struct pg_case *fake_case(int64_t later, const char *reason, const char *node)
{
    return pg_analysis_case(fake_look(later), reason, node);
}

const struct pg_case *fake_finding(const char *reason, const char *node)
{
    fake_look(0);
    const struct pg_case *found = fake_case(GRACE_S, reason, node);
    assert_true(found && found->due);
    return found;
}
