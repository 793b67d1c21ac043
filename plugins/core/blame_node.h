/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Weighing whether a source's failure is its node's, and keeping the source off that node. */
#ifndef PG_CORE_BLAME_NODE_H
#define PG_CORE_BLAME_NODE_H

#include "core/backoff.h"

uint64_t pg_node_hash(const char *name);

/* Returns true if the node can take the blame, since the queue has yet to be steered off it. */
bool pg_blame_node(struct pg_backoff *table, struct pg_backoff_source *source,
                   const struct pg_profile *profile, struct pg_journal_entry *entry);

/* The source has succeeded on the node with that hash. Returns true if it was being avoided. */
bool pg_acquit_node(struct pg_backoff *table, struct pg_backoff_source *source, uint64_t node,
                    time_t now);

/* How long one failure keeps a source off a node. It may have been that one pilot's. */
#define PG_FIRST_AVOIDANCE_S 30

#endif
