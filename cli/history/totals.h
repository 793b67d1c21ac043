/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The journal, added up in bounded memory. */
#ifndef PG_CLI_HISTORY_TOTALS_H
#define PG_CLI_HISTORY_TOTALS_H

#include "cli/history/cost.h"
#include "core/journal_entry.h"

enum pg_total {
    PG_TOTAL_SUBMITTED,
    PG_TOTAL_STARTED,
    PG_TOTAL_REFUSED,
    PG_TOTAL_WOULD_REFUSE,
    PG_TOTAL_WARNED,
    PG_TOTAL_SHORT_RUN,
    PG_TOTAL_FAILED,
    PG_TOTAL_LOST,
    PG_TOTAL_DELAYED,
    PG_TOTAL_WOULD_DELAY,
    PG_TOTAL_COUNT
};

enum pg_grouping {
    PG_BY_PROFILE,
    PG_BY_SOURCE,
    PG_BY_REASON,
    PG_BY_NODE,
    PG_BY_OBSERVATION, /* what observe mode would have refused: by profile and reason */
    PG_BY_EXIT_CODE,   /* scripts that failed, early or not: by profile and exit code */
    PG_BY_REJECTION,   /* submissions that were rejected: by profile and reason */
    PG_BY_END,         /* pilots that left the queue: by profile and Slurm's state */
    PG_BY_COST,        /* by source, the dearest first */
    PG_GROUPINGS
};

/* A group has at most so many rows, and then one more for all the rest. */
#define PG_TOTALS_MAX_ROWS 100000

/* Only the names that its grouping goes by are set. That last row has none. */
struct pg_row {
    uint64_t key;
    uint64_t totals[PG_TOTAL_COUNT];
    const char *profile, *captures, *reason, *node, *state;
    const char *example; /* the message of the first finding with its reason, or NULL */
    uint32_t user_id, exit_code;
    bool exit_code_is_cut;
    struct pg_cost *cost; /* in a row of PG_BY_COST */
    uint64_t ends;        /* its pilots, in a row that has a state */
    uint64_t run_time_s;  /* of all those, or of all its scripts that failed */
    uint32_t last_job;    /* the last one with any trouble, or 0 */
};

struct pg_group {
    PG_LIST(struct pg_row *) rows;
    struct pg_row **slots;
    struct pg_row rest;
};

struct pg_period {
    time_t start;
    uint64_t totals[PG_TOTAL_COUNT];
};

#define PG_TOTALS_PERIODS 16

/* Pilots whose scripts never ran, for what pilotguard did. */
struct pg_spared {
    uint64_t refused;  /* launches */
    uint64_t rejected; /* submissions */
    uint64_t waited;   /* pilots that were put off, and left the queue before any launch */
};

/* Starts as {.pool = pool}. */
struct pg_totals {
    struct pg_pool *pool;
    uint64_t decisions; /* all entries but those of pilots that left the queue */
    time_t first, last;
    uint64_t overall[PG_TOTAL_COUNT];
    struct pg_cost cost;
    struct pg_spared spared;
    struct pg_group groups[PG_GROUPINGS];

    /* The timeline: periods of a round length, which grows until they cover all entries. */
    time_t period_length, utc_offset;
    struct pg_period periods[PG_TOTALS_PERIODS];
    size_t period_count;
};

/* For pg_journal_query, with the totals as its context. */
void pg_totals_add(const struct pg_journal_entry *entry, void *context);

/* The row of PG_BY_COST for the entry's source. It lasts as long as the totals. */
struct pg_row *pg_totals_cost_row(struct pg_totals *totals, const struct pg_journal_entry *entry);
void pg_totals_add_holding(struct pg_totals *totals, struct pg_row *row,
                           const struct pg_holding *holding);

/* Ends the adding, and puts the rows with the most trouble first. */
void pg_totals_sort(struct pg_totals *totals);

#endif
