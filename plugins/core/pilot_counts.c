/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/pilot_counts.h"

#include <stdlib.h>

#define WAYS 8

static int64_t worth_of(const struct pg_pilot_count *count)
{
    return (count->submitted ? INT32_MAX : 0) * (count->submitted + count->offset > 0) +
           count->submitted + count->offset + (count->source != 0);
}

struct pg_pilot_count *pg_pilot_counts_of(struct pg_pilot_counts *counts, uint64_t source,
                                          uint32_t user_id)
{
    struct pg_pilot_count *set = &counts->items[source % (PG_COUNTED_SOURCES / WAYS) * WAYS];
    struct pg_pilot_count *least = set;
    for (struct pg_pilot_count *count = set; count < set + WAYS; count++) {
        if (count->source == source)
            return count;
        least = worth_of(count) < worth_of(least) ? count : least;
    }
    *least = (struct pg_pilot_count){source, user_id, 0, 0};
    return least;
}

/* Slurm rejects what is malformed, so any count will do for that. */
int64_t pg_pilot_count_of_array(const char *tasks)
{
    int64_t count = 0;
    for (char *at = (char *)tasks; at && *at && count < INT32_MAX;
         at = *at == ',' ? at + 1 : NULL) {
        uint32_t first = (uint32_t)strtoul(at + (*at == '['), &at, 10);
        uint32_t last = *at == '-' ? (uint32_t)strtoul(at + 1, &at, 10) : first;
        uint32_t step = *at == ':' ? (uint32_t)strtoul(at + 1, &at, 10) : 1;
        count += last > first && step ? (int64_t)((last - first) / step) + 1 : 1;
    }
    return count ? count : 1;
}
