/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the table of sources holds, and what it is told of a pilot. core/backoff.h keeps it. */
#ifndef PG_CORE_BACKOFF_TABLE_H
#define PG_CORE_BACKOFF_TABLE_H

#include "core/avoided_nodes.h"
#include "core/config.h"
#include "core/journal_entry.h"
#include "core/pauses.h"
#include "core/pilot_counts.h"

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

/* Holds no pointer. A text that does not fit ends in "...", and is only ever shown. */
struct pg_backoff_source {
    uint64_t id; /* 0 for a free place */
    uint32_t user_id;
    uint32_t failures; /* in a row, where those that were queued together count once */
    uint32_t delay_s;  /* as last worked out */
    bool observe;      /* they were only observed */
    time_t forget_at;

    bool is_probing;     /* its pilots wait, but for one at failed_at + delay_s */
    uint32_t hold_s;     /* its profile's BackoffMax */
    time_t avoids_until; /* no node is avoided after this */
    uint64_t failed_in;  /* the table's version at the last failure that the queue must heed */

    time_t failed_at;
    uint32_t failed_job;
    uint64_t submissions_before; /* the next submission's number, at that failure; not saved */
    uint32_t proving_s; /* how long a start must last, since the last failure was a script's */
    time_t succeeded_at;
    struct pg_failed_node failed_nodes[PG_BACKOFF_NODES]; /* the latest first */
    struct pg_pending_start pending_starts[8];

    /* The evidence for and against the nodes. */
    uint32_t streak;        /* all failures in a row */
    uint32_t streak_nodes;  /* the nodes that were blamed for them */
    uint32_t streak_number; /* tells it from earlier ones */
    time_t last_failure_at;
    bool was_refused;         /* the last was, so a start is proof enough to end the streak */
    time_t flaky_until;       /* a node has failed it, and then served it */
    uint32_t prolog_failures; /* the nodes that its Prolog has drained since a pilot started */
    uint64_t drained_node;    /* a hash of the last one's name */
    /* These are not saved. */
    uint32_t young_starts; /* that have not failed; halved as time passes */
    time_t started_at, halved_at;

    char profile[72], captures[128], reason[PG_BACKOFF_REASON_BYTES], node[72];
};

/* Starts as {0}. Nothing here allocates, so its size is its bound. */
struct pg_backoff {
    uint64_t version; /* rises with each change that the queue must heed */
    uint64_t steered; /* the version that it has heeded */
    struct pg_backoff_source sources[PG_BACKOFF_SOURCES];
    struct pg_avoided_nodes nodes;
    struct pg_pauses pauses;
    struct pg_pilot_counts counts;
};

/* What the entry of a verdict or a departure does not say of its pilot. */
struct pg_backoff_pilot {
    const char *captures; /* its pg_journal_entry_captures */
    time_t submitted_at;
    /* A controller numbers submissions in order, from a random start. They settle a tie. */
    uint64_t submission, next_submission;
    time_t started_at, ended_at; /* of a departure, which is noticed later; else 0 */
    const char *pause_captures;  /* its pg_pause_captures */
    bool node_drains;            /* as its end was reported */
};

#endif
