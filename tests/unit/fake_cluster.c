/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/unit/fake_cluster.h"

#define START 1800000000

struct pg_look ward;

void ward_open(void)
{
    ward =
        (struct pg_look){.snapshot = {.now = START,
                                      .settings = {.cluster = "test",
                                                   .started = START - 86400,
                                                   .topology_takes_dynamic_nodes = true}},
                         .limits = {.grace = GRACE_S, .most_dead = PG_USUAL, .cooldown = PG_USUAL}};
}

struct pg_node *ward_node(const char *name, const char *state)
{
    if (!pg_nodes_find(ward.snapshot.nodes, name)) {
        PG_PUSH(pool, &ward.snapshot.nodes,
                (struct pg_node){.name = name,
                                 .address = pg_format(pool, "%s.test", name),
                                 .port = 6818,
                                 .slurmd_started = START - 3600});
        pg_nodes_sort(ward.snapshot.nodes);
    }
    struct pg_node *node = pg_nodes_find(ward.snapshot.nodes, name);
    assert_true(pg_node_state_parse(pool, state, &node->state));
    return node;
}

struct pg_queued_job *ward_completing_job(uint32_t id, const char *nodes)
{
    pg_queue *jobs = &ward.snapshot.jobs;
    PG_PUSH(pool, jobs,
            (struct pg_queued_job){
                .id = id, .label = pg_format(pool, "%u", id), .completing = true, .nodes = nodes});
    return &jobs->items[jobs->count - 1];
}

struct pg_reservation *ward_reservation(const char *name, const char *nodes)
{
    pg_reservations *all = &ward.snapshot.reservations;
    PG_PUSH(pool, all, (struct pg_reservation){name, nodes, START, START + 86400, .maint = true});
    return &all->items[all->count - 1];
}

struct pg_exam *ward_look(int64_t later)
{
    ward.snapshot.now += later;
    struct pg_exam *exam = pg_examine(pool, &ward.snapshot, &ward.memory, ward.limits);
    struct pg_error error;
    assert_true(
        pg_memory_decode(pool, pg_memory_encode(pool, &exam->memory), &ward.memory, &error));
    return exam;
}

const struct pg_case *ward_case(int64_t later, const char *reason, const char *node)
{
    return pg_exam_case(ward_look(later), reason, node);
}

const struct pg_case *ward_finding(const char *reason, const char *node)
{
    ward_look(0);
    const struct pg_case *found = ward_case(GRACE_S, reason, node);
    assert_true(found && found->due);
    return found;
}
