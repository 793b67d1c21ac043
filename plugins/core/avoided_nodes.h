/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The nodes that have failed each source, in one table for all, since most sources have none. */
#ifndef PG_CORE_AVOIDED_NODES_H
#define PG_CORE_AVOIDED_NODES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define PG_AVOIDED_NODES 16384

struct pg_avoided_node {
    uint64_t source;  /* 0 for a free place */
    uint32_t strikes; /* its failures there in a row */
    time_t until;     /* the source keeps off it; the strikes are remembered for longer */
    time_t forget_at;
    uint32_t streak_number; /* the source's, at the last of them */
    bool has_refused;       /* the last was no script's */
    uint32_t witness;       /* the first job to start there since the last strike; or 0 */
    time_t witness_due;     /* it acquits the node by lasting until then */
    char name[64];
};

/* Starts as {0}. Places from `count` on have never been touched. */
struct pg_avoided_nodes {
    size_t count;
    struct pg_avoided_node items[PG_AVOIDED_NODES];
};

/* NULL if there is none. */
struct pg_avoided_node *pg_avoided_nodes_find(struct pg_avoided_nodes *nodes, uint64_t source,
                                              const char *name, time_t now);
/* In a free place, or else in that of the entry that would be forgotten first. */
struct pg_avoided_node *pg_avoided_nodes_add(struct pg_avoided_nodes *nodes,
                                             const struct pg_avoided_node *node, time_t now);

/* If the source avoids `most` nodes, lets go of the one that ends first, and returns true. */
bool pg_avoided_nodes_make_room(struct pg_avoided_nodes *nodes, uint64_t source, size_t most,
                                time_t now);
void pg_avoided_nodes_forget(struct pg_avoided_nodes *nodes, uint64_t source);

#endif
