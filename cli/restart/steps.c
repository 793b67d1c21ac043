/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/restart/steps.h"

#include <errno.h>
#include <stdio.h>

#include "os/clock.h"
#include "slurm/client/controller.h"
#include "slurm/client/hostlist.h"

#define USUAL_TIMEOUT_MS (5 * PG_MINUTE)
#define FIRST_PAUSE_MS 100
#define LONGEST_PAUSE_MS (2 * PG_SECOND)
#define PROGRESS_PAUSE_MS (5 * PG_SECOND)

static const struct pg_reason not_examined = {.name = "not-examined",
                                              .remedy = "Submit a job to see that it starts."};

/* One attempt at a wait. Its pool lasts no longer. */
struct attempt {
    struct pg_pool *pool;
    const struct pg_steps *steps;
    struct pg_cluster_settings settings;
    pg_nodes nodes;
    pg_nodes *placed; /* sorted: those that earlier attempts have placed */
};

struct wait {
    const char *step, *announcement, *remedy;
    /* What is still awaited, or NULL. */
    const char *(*lacking)(struct attempt *attempt);
};

bool pg_steps_begin(struct pg_cli *cli, struct pg_steps *steps)
{
    const char *nodes = pg_cli_option(cli, "nodes");
    *steps = (struct pg_steps){
        .cli = cli, .timeout = USUAL_TIMEOUT_MS, .nodes = pg_hostlist_expand(cli->pool, nodes)};
    json_object_set_new(cli->result, "steps", json_array());
    if (nodes && !steps->nodes.count)
        return pg_cli_fail(cli, "--nodes takes a hostlist such as c[1-4], not \"%s\"", nodes);
    return pg_cli_duration(cli, "timeout", &steps->timeout);
}

void pg_steps_announce(const struct pg_steps *steps, const char *step, const char *what)
{
    json_array_append_new(json_object_get(steps->cli->result, "steps"), json_string(step));
    pg_cli_print(steps->cli, "%s\n", what);
    fflush(stdout);
}

pg_strings pg_steps_nodes_in_service(struct pg_pool *pool, pg_nodes nodes)
{
    pg_strings names = {0};
    PG_EACH (node, nodes)
        if (pg_node_is_asked_to_register(node) && !pg_node_is(node, NODE_STATE_DOWN) &&
            !(pg_node_has(node, NODE_STATE_NO_RESPOND) &&
              pg_node_has(node, NODE_STATE_DRAIN | NODE_STATE_FAIL)))
            PG_PUSH(pool, &names, node->name);
    return names;
}

static pg_strings expected_names(const struct attempt *attempt)
{
    const struct pg_steps *steps = attempt->steps;
    return steps->nodes.count ? steps->nodes
                              : pg_steps_nodes_in_service(attempt->pool, attempt->nodes);
}

static const char *controller_lacking(struct attempt *attempt)
{
    return attempt->settings.started < attempt->steps->since ? "slurmctld to restart" : NULL;
}

/* A node that was restored from the saved state reads IDLE before it has registered. */
static const char *nodes_lacking(struct attempt *attempt)
{
    pg_strings expected = expected_names(attempt);
    pg_strings absent = {0};
    if (!attempt->nodes.count && !expected.count && !attempt->settings.hides_powered_down_nodes)
        return "a first node to register";
    PG_EACH (name, expected) {
        const struct pg_node *node = pg_nodes_find(attempt->nodes, *name);
        /* It has no slurmd, or power saving has turned it off meanwhile. */
        if (node && pg_node_has(node, PG_NODE_EXTERNAL | NODE_STATE_POWERING_DOWN |
                                          NODE_STATE_POWERED_DOWN))
            continue;
        if (!node || !node->slurmd_started || node->slurmd_started < attempt->steps->since ||
            pg_node_has(node, NODE_STATE_NO_RESPOND))
            PG_PUSH(attempt->pool, &absent, *name);
    }
    if (!absent.count)
        return NULL;
    return pg_format(attempt->pool, "%s to register", pg_hostlist_format(attempt->pool, absent));
}

/* Every dynamic node that a topology may lack, and of the others the first that will do. */
static pg_strings probe_nodes(struct attempt *attempt, pg_partitions partitions,
                              struct pg_error *refusal)
{
    struct pg_pool *lasting = attempt->steps->cli->pool;
    pg_strings expected = expected_names(attempt);
    pg_strings unplaced = {0};
    pg_nodes known = *attempt->placed;
    PG_EACH (name, expected) {
        struct pg_node *node = pg_nodes_find(attempt->nodes, *name);
        if (!node || !pg_node_is_usable(node) || pg_nodes_find(known, *name))
            continue;
        bool at_risk = attempt->settings.has_topology && pg_node_has(node, NODE_STATE_DYNAMIC_NORM);
        if (!at_risk && (attempt->placed->count || refusal->message))
            continue;
        pg_node_probe(attempt->pool, node, partitions, refusal);
        if (node->placed)
            PG_PUSH(lasting, attempt->placed, (struct pg_node){.name = pg_copy(lasting, *name)});
        if (node->unplaced)
            PG_PUSH(attempt->pool, &unplaced, *name);
    }
    pg_nodes_sort(*attempt->placed);
    return unplaced;
}

static const char *placement_lacking(struct attempt *attempt)
{
    struct pg_pool *pool = attempt->pool;
    pg_partitions partitions;
    struct pg_error error = {0};
    const char *absent = nodes_lacking(attempt);
    if (absent)
        return absent;
    if (!pg_partitions_load(pool, &partitions, &error))
        return error.message;
    pg_strings unplaced = probe_nodes(attempt, partitions, &error);
    if (unplaced.count)
        return pg_format(pool, "the scheduler to accept a job on %s",
                         pg_hostlist_format(pool, unplaced));
    if (error.message || !attempt->placed->count)
        pg_cli_find(attempt->steps->cli, &not_examined, PG_WARNING, "%s",
                    error.message ? error.message : "no node takes jobs now");
    return NULL;
}

/* NULL if the wait is over, or if `error` has a fault that no waiting cures. */
static const char *try_once(const struct wait *wait, struct attempt *attempt,
                            struct pg_error *error)
{
    struct pg_pool *pool = attempt->pool;
    if (!pg_controller_connect(pool, error))
        return error->number == ECONNREFUSED ? "slurmctld to answer" : NULL;
    if (!pg_cluster_settings_load(pool, &attempt->settings, error) ||
        !pg_nodes_load(pool, &attempt->nodes, error))
        return error->number == ESLURM_ACCESS_DENIED
                   ? NULL
                   : pg_format(pool, "slurmctld to answer (%s)", error->message);
    return wait->lacking(attempt);
}

static bool time_out(const struct pg_steps *steps, const struct wait *wait, const char *lacking)
{
    const struct pg_reason reason = {.name = "wait-timeout", .remedy = wait->remedy};
    pg_cli_find(steps->cli, &reason, PG_ERROR, "after %s, still waiting for %s",
                pg_format_duration(steps->cli->pool, steps->timeout), lacking);
    return false;
}

static bool await(const struct pg_steps *steps, const struct wait *wait)
{
    pg_steps_announce(steps, wait->step, wait->announcement);
    pg_deadline deadline = pg_deadline_in(steps->timeout);
    pg_deadline next_word = pg_deadline_in(PROGRESS_PAUSE_MS);
    pg_nodes placed = {0};
    struct pg_pool scratch = {0};
    struct pg_error error;
    const char *lacking;
    for (pg_millis pause = FIRST_PAUSE_MS;;
         pause += pause < LONGEST_PAUSE_MS ? FIRST_PAUSE_MS : 0) {
        pg_pool_clear(&scratch);
        error = (struct pg_error){0};
        lacking = try_once(
            wait, &(struct attempt){.pool = &scratch, .steps = steps, .placed = &placed}, &error);
        if (!lacking || !pg_deadline_left_ms(deadline))
            break;
        if (!pg_deadline_left_ms(next_word)) {
            pg_cli_print(steps->cli, "  still waiting for %s\n", lacking);
            fflush(stdout);
            next_word = pg_deadline_in(PROGRESS_PAUSE_MS);
        }
        pg_deadline_pause(deadline, pause);
    }
    bool over = lacking ? time_out(steps, wait, lacking)
                        : !error.message || pg_cli_fail(steps->cli, "%s", error.message);
    pg_pool_clear(&scratch);
    return over;
}

bool pg_step_await_controller(const struct pg_steps *steps)
{
    static const struct wait wait = {"controller", "Waiting for the controller",
                                     "Read the controller's log.", controller_lacking};
    return await(steps, &wait);
}

bool pg_step_await_nodes(const struct pg_steps *steps)
{
    static const struct wait wait = {
        "nodes", "Waiting for the nodes to register",
        "Read their slurmd logs, or name the nodes that matter with --nodes.", nodes_lacking};
    return await(steps, &wait);
}

bool pg_step_await_placement(const struct pg_steps *steps)
{
    static const struct wait wait = {
        "placement", "Testing that jobs can be placed",
        "Run `pilotguard doctor`, and see that the topology names them.", placement_lacking};
    return await(steps, &wait);
}
