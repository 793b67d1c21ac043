/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How many pilots each source has in the queue, for MaxPilots. The hook adds each submission at
 * once. The queue worker counts what is really there, and leaves out what was submitted since some
 * earlier reading of `submitted`, which it takes off again. So neither waits for the other.
 */
#ifndef PG_CORE_PILOT_COUNTS_H
#define PG_CORE_PILOT_COUNTS_H

#include <stdbool.h>
#include <stdint.h>

#define PG_COUNTED_SOURCES 4096

struct pg_pilot_count {
    uint64_t source; /* 0 for a free place */
    uint32_t user_id;
    int64_t submitted; /* so far, under a limit */
    int64_t offset;    /* the two add up to the pilots in the queue */
};

/* Starts as {0}. */
struct pg_pilot_counts {
    struct pg_pilot_count items[PG_COUNTED_SOURCES];
};

/* Adds the source if need be. A crowded table gives up one that has no limit, or few pilots. */
struct pg_pilot_count *pg_pilot_counts_of(struct pg_pilot_counts *counts, uint64_t source,
                                          uint32_t user_id);

/* The tasks of an array such as "1-9:2,15%4"; 1 for NULL. */
int64_t pg_pilot_count_of_array(const char *tasks);

#endif
