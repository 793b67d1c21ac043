/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Nodes as the controller lists them. Call pg_controller_connect before a load or a probe. */
#ifndef PG_SLURM_CLIENT_NODES_H
#define PG_SLURM_CLIENT_NODES_H

#include <slurm/slurm.h>

#include "base/units.h"
#include "slurm/client/cluster.h"

/* NODE_STATE_EXTERNAL, for every release: a node that has no slurmd. */
#define PG_NODE_EXTERNAL (1U << 4)

struct pg_node {
    const char *name, *address, *reason;
    uint32_t port;
    uint32_t state;              /* Slurm's base state and NODE_STATE_ flags */
    pg_unix_time slurmd_started; /* 0 until it has registered with this controller */
    pg_unix_time reason_set;

    /* Not loaded: whoever finds one of these out sets it. */
    bool placed, unplaced; /* a probe was given this node, or was refused it */
    bool listening;        /* something accepts connections at its address and port */
    bool refusing;         /* its host answers, and says that nothing does */
};
typedef PG_LIST(struct pg_node) pg_nodes;

/* Sorted by name, and without FUTURE nodes. */
bool pg_nodes_load(struct pg_pool *pool, pg_nodes *nodes, struct pg_error *error);

void pg_nodes_sort(pg_nodes nodes);

/* In a sorted list; NULL if there is none of that name. */
struct pg_node *pg_nodes_find(pg_nodes nodes, const char *name);

/* Has it any of these NODE_STATE_ flags? */
bool pg_node_has(const struct pg_node *node, uint32_t flags);
bool pg_node_is(const struct pg_node *node, enum node_states base);
bool pg_node_is_busy(const struct pg_node *node);

/* Is a slurmd meant to be running there? Not if it is EXTERNAL, FUTURE, or off to save power. */
bool pg_node_is_awake(const struct pg_node *node);

/* Does a controller that has just started ask for its registration? */
bool pg_node_is_asked_to_register(const struct pg_node *node);

/* Has it registered, and is there nothing in its state to keep a job off it? */
bool pg_node_is_usable(const struct pg_node *node);

/* As scontrol spells it: "IDLE+COMPLETING". Flags that pilotguard has no use for are left out. */
const char *pg_node_state_format(struct pg_pool *pool, uint32_t state);
bool pg_node_state_parse(struct pg_pool *pool, const char *text, uint32_t *state);

/*
 * Asks whether a job could ever run on a usable node, and sets `placed` or `unplaced`; neither if
 * the node is in no partition that is up. Each question uses up a job id. False if the controller
 * refused it for another cause, such as a job_submit plugin.
 */
bool pg_node_probe(struct pg_pool *pool, struct pg_node *node, pg_partitions partitions,
                   struct pg_error *error);

#endif
