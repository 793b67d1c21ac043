/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Back-off: which sources keep failing, and how long their new pilots wait. */
#ifndef PG_CORE_BACKOFF_H
#define PG_CORE_BACKOFF_H

#include "core/config.h"
#include "core/journal_entry.h"

/* A source has one of the PG_BACKOFF_WAYS places in the set that its id selects. */
#define PG_BACKOFF_SOURCES 1024
#define PG_BACKOFF_WAYS 8
#define PG_BACKOFF_NODES 32
#define PG_BACKOFF_REASON_BYTES 32

/* A start that counts as a success once `due` passes without a bad end. */
struct pg_pending_start {
    uint32_t job_id; /* 0 for none */
    uint64_t node;   /* a hash of its name */
    time_t due;
};

/* A node on which the source has failed, and not succeeded since. */
struct pg_failed_node {
    uint64_t node; /* a hash of its name; 0 for none */
    bool suspect;  /* the source has since succeeded elsewhere, so the node is blamed */
};

/* Under AvoidNodes, a node that has just failed the source. */
struct pg_avoided_node {
    char name[64]; /* "" for none */
    time_t until;
};

/* Holds no pointer. A text that does not fit ends in "...", and is only ever shown. */
struct pg_backoff_source {
    uint64_t id; /* 0 for a free place */
    uint32_t user_id;
    uint32_t failures; /* in a row */
    uint32_t delay_s;  /* as last worked out */
    bool observe;      /* they were only observed */
    time_t forget_at;

    time_t failed_at;
    uint32_t failed_job;
    uint64_t submissions_before; /* the next submission's number, at that failure; not saved */
    uint32_t proving_s; /* how long a start must last, since the last failure was a script's */
    time_t succeeded_at;
    struct pg_failed_node failed_nodes[PG_BACKOFF_NODES];        /* the latest first */
    struct pg_avoided_node avoided_nodes[PG_MOST_AVOIDED_NODES]; /* likewise */

    struct pg_pending_start pending_starts[8];
    char profile[72], captures[128], reason[PG_BACKOFF_REASON_BYTES], node[72];
};

/* Starts as {0}. Nothing here allocates but for scratch, so its size is its bound. */
struct pg_backoff {
    struct pg_backoff_source sources[PG_BACKOFF_SOURCES];
};

/* Identifies the entry's source: its profile, user and captures. Never 0. */
uint64_t pg_backoff_id(const struct pg_journal_entry *entry);

struct pg_wait {
    uint32_t seconds;
    uint32_t failures;   /* in a row */
    uint32_t failed_job; /* the last of them */
    char reason[PG_BACKOFF_REASON_BYTES];
    char avoided_nodes[PG_MOST_AVOIDED_NODES * sizeof(struct pg_avoided_node)]; /* with commas */
};

/* How long the pilot of this submission waits, and which nodes it avoids, were it not observed. */
void pg_backoff_wait(struct pg_backoff *table, const struct pg_profile *profile,
                     const struct pg_journal_entry *entry, struct pg_wait *wait);

/* What the entry of a verdict does not say of its pilot. */
struct pg_backoff_pilot {
    const char *captures; /* its pg_journal_entry_captures */
    time_t submitted_at;
    /* A controller numbers submissions in order, from a random start. This settles a second's tie.
     */
    uint64_t submission, next_submission;
};

/* Learns from a node's verdict. Returns the source's failures in a row if this was one more, else
 * 0. */
uint32_t pg_backoff_learn(struct pg_backoff *table, const struct pg_profile *profile,
                          const struct pg_journal_entry *entry,
                          const struct pg_backoff_pilot *pilot);

/* Lets time pass for one source: starts that are due succeed, and old failures are forgotten. */
void pg_backoff_settle(struct pg_backoff_source *source, time_t now);

/* Puts back a saved source, unless the table knows it already. */
void pg_backoff_restore(struct pg_backoff *table, const struct pg_backoff_source *source);

void pg_backoff_clear(struct pg_backoff *table, uint64_t id);

/* One source as a message. */
pg_pairs pg_backoff_encode(struct pg_pool *pool, const struct pg_backoff_source *source);
struct pg_backoff_source pg_backoff_decode(struct pg_pool *pool, pg_pairs message);

#endif
