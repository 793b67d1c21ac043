/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Weighing whether a source's failure is its node's, and keeping the source off that node. */
#ifndef PG_CORE_BLAME_NODE_H
#define PG_CORE_BLAME_NODE_H

#include "core/backoff_table.h"

uint64_t pg_node_hash(const char *name);

/* Returns true if the node can take the blame. The source's was_refused must be this failure's. */
bool pg_blame_node(struct pg_backoff *table, struct pg_backoff_source *source,
                   const struct pg_profile *profile, struct pg_journal_entry *entry);

/* A start acquits a node that has refused pilots. One whose scripts failed must wait till `due`. */
void pg_blame_note_start(struct pg_backoff *table, struct pg_backoff_source *source,
                         const struct pg_journal_entry *entry, time_t due);
/* That pilot's end says nothing of its node, so it is no witness. */
void pg_blame_forget_start(struct pg_backoff *table, struct pg_backoff_source *source,
                           const struct pg_journal_entry *entry);

#endif
