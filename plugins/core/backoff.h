/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The table of sources: which keep failing, on which nodes, and how long their pilots wait. The
 * hooks keep it, and the queue worker brings the waiting pilots into line with it.
 */
#ifndef PG_CORE_BACKOFF_H
#define PG_CORE_BACKOFF_H

#include "core/backoff_table.h"

/* Identifies the entry's source: its profile, user and captures. Never 0. */
uint64_t pg_backoff_id(const struct pg_journal_entry *entry);

struct pg_wait {
    uint32_t seconds;
    uint32_t failures;   /* in a row */
    uint32_t failed_job; /* the last of them */
    char reason[PG_BACKOFF_REASON_BYTES];
    bool avoids_nodes; /* or the worker must first see what became of the last pilot */
};

/* How long the pilot of this submission waits, were it not observed. */
void pg_backoff_wait(struct pg_backoff *table, const struct pg_profile *profile,
                     const struct pg_journal_entry *entry, struct pg_wait *wait);

/* Learns from the entry, and fills in its `failures` and `is_avoided`. */
void pg_backoff_learn(struct pg_backoff *table, const struct pg_profile *profile,
                      struct pg_journal_entry *entry, const struct pg_backoff_pilot *pilot);
/* The queue worker has found that the source's pilots cannot keep off the nodes that failed it. */
void pg_backoff_learn_stuck(struct pg_backoff *table, const struct pg_config *config, uint64_t id);

/* Could the source's waiting pilots still meet its last failure, as the queue has not heeded it? */
bool pg_backoff_is_unsafe(struct pg_backoff *table, uint64_t id);

/* Lets time pass for one source: starts that are due succeed, and old failures are forgotten. */
void pg_backoff_settle(struct pg_backoff *table, struct pg_backoff_source *source, time_t now);

/* Lets go of what the configuration no longer enforces. */
void pg_backoff_configure(struct pg_backoff *table, const struct pg_config *config);

/* Puts back a saved source, unless the table knows it already. */
void pg_backoff_restore(struct pg_backoff *table, const struct pg_backoff_source *source);

void pg_backoff_clear(struct pg_backoff *table, uint64_t id);

/* For its codec. The latest comes last. */
void pg_backoff_note_failed_node(struct pg_backoff_source *source, struct pg_failed_node failed);

#endif
