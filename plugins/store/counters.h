/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Running totals for the metrics. They are kept apart from the journal, which forgets. */
#ifndef PG_STORE_COUNTERS_H
#define PG_STORE_COUNTERS_H

#include "core/journal_entry.h"

/* Past this many counters, a new one is kept under the profile PG_COUNTERS_OTHER. */
#define PG_COUNTERS_MAX 2000
#define PG_COUNTERS_OTHER "(other)"

/* The bounds of the latency histogram, in nanoseconds. The last is "or more". */
#define PG_LATENCY_BUCKETS 12
extern const int64_t pg_latency_bounds[PG_LATENCY_BUCKETS];

/* A key is a family's name, then the value of each of its labels, with tabs between them. */
struct pg_counter {
    const char *key;
    uint64_t value;
};

/* Starts as {0}, and is freed with its pool. */
struct pg_counters {
    struct pg_pool pool;
    PG_LIST(struct pg_counter) list;
};

/* Without memory for a new counter, the amount is lost. */
void pg_counters_add(struct pg_counters *counters, const char *key, uint64_t amount);

uint64_t pg_counters_get(const struct pg_counters *counters, const char *key);

/*
 * Counts an entry so many times in these families:
 *   decisions  profile, mode, event, outcome, reason
 *   warnings   profile, reason
 *   delays     profile, mode
 *   ends       profile, state
 *   script_failures, script_failure_seconds    profile, exit code
 */
void pg_counters_count(struct pg_pool *scratch, struct pg_counters *counters,
                       const struct pg_journal_entry *entry, uint64_t times);

/* The key of one bucket of a histogram, or of its sum for PG_LATENCY_BUCKETS. */
const char *pg_counters_bucket_key(struct pg_pool *pool, const char *histogram, size_t bucket);
/* The submit hook's two histograms. */
#define PG_LATENCY_OF_PILOTS "latency\tpilot"
#define PG_LATENCY_OF_OTHERS "latency\tother"

/* What any thread may add to, on its way to the counters. Starts as {0}. */
struct pg_histogram {
    _Atomic uint64_t counts[PG_LATENCY_BUCKETS + 1]; /* the buckets, then their sum */
};

void pg_histogram_add(struct pg_histogram *histogram, int64_t nanoseconds);
/* Empties it into the counters. */
void pg_histogram_take(struct pg_pool *scratch, struct pg_counters *counters, const char *name,
                       struct pg_histogram *histogram);

#endif
