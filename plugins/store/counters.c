/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/counters.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

const int64_t pg_latency_bounds[] = {1000,   2500,    5000,     10000,     25000,      50000,
                                     100000, 1000000, 10000000, 100000000, 1000000000, INT64_MAX};

static struct pg_counter *find(const struct pg_counters *counters, const char *key)
{
    PG_EACH (counter, counters->list)
        if (strcmp(counter->key, key) == 0)
            return counter;
    return NULL;
}

struct addition {
    struct pg_counters *counters;
    struct pg_counter counter;
};

static void add_new(struct pg_pool *pool, void *context)
{
    struct addition *addition = context;
    addition->counter.key = pg_copy(pool, addition->counter.key);
    PG_PUSH(pool, &addition->counters->list, addition->counter);
}

void pg_counters_add(struct pg_counters *counters, const char *key, uint64_t amount)
{
    struct pg_counter *counter = find(counters, key);
    if (counter)
        counter->value += amount;
    else
        pg_pool_try(&counters->pool, add_new, &(struct addition){counters, {key, amount}});
}

uint64_t pg_counters_get(const struct pg_counters *counters, const char *key)
{
    const struct pg_counter *counter = find(counters, key);
    return counter ? counter->value : 0;
}

/* Profile names are the only label values that a site chooses, so only they are unbounded. */
static void count(struct pg_pool *scratch, struct pg_counters *counters, const char *family,
                  const char *profile, const char *labels, uint64_t amount)
{
    const char *key =
        pg_format(scratch, "%s\t%s\t%s", family, pg_printable(scratch, profile), labels);
    if (counters->list.count >= PG_COUNTERS_MAX && !find(counters, key))
        key = pg_format(scratch, "%s\t%s\t%s", family, PG_COUNTERS_OTHER, labels);
    pg_counters_add(counters, key, amount);
}

static const char *reason_label(const struct pg_journal_entry *entry)
{
    if (!entry->reason)
        return "none";
    return pg_reason_named(entry->reason) ? entry->reason : PG_COUNTERS_OTHER;
}

void pg_counters_count(struct pg_pool *scratch, struct pg_counters *counters,
                       const struct pg_journal_entry *entry, uint64_t times)
{
    const char *mode = entry->observe ? "observe" : "enforce";
    /* An end that is no fault decides nothing, and would double the sum of what was allowed. */
    if (entry->event != PG_EVENT_LEFT || entry->outcome != PG_OUTCOME_ALLOWED)
        count(scratch, counters, "decisions", entry->profile,
              pg_format(scratch, "%s\t%s\t%s\t%s", mode, pg_event_names[entry->event],
                        pg_outcome_names[entry->outcome], reason_label(entry)),
              times);
    PG_EACH (finding, entry->findings)
        if (finding->severity == PG_WARNING && !pg_equal(finding->reason->name, entry->reason))
            count(scratch, counters, "warnings", entry->profile, finding->reason->name, times);
    if (entry->delay_s)
        count(scratch, counters, "delays", entry->profile, mode, times);
    if (entry->state)
        count(scratch, counters, "ends", entry->profile, entry->state, times);
    if (!entry->exit_code)
        return;
    const char *code = pg_format(scratch, "%" PRIu32, entry->exit_code);
    count(scratch, counters, "script_failures", entry->profile, code, times);
    count(scratch, counters, "script_failure_seconds", entry->profile, code,
          times * entry->run_time_s);
}

const char *pg_counters_bucket_key(struct pg_pool *pool, const char *histogram, size_t bucket)
{
    if (bucket == PG_LATENCY_BUCKETS)
        return pg_format(pool, "%s\tsum", histogram);
    return pg_format(pool, "%s\t%" PRId64, histogram, pg_latency_bounds[bucket]);
}

void pg_histogram_add(struct pg_histogram *histogram, int64_t nanoseconds)
{
    size_t bucket = 0;
    while (nanoseconds > pg_latency_bounds[bucket])
        bucket++;
    histogram->counts[bucket]++;
    histogram->counts[PG_LATENCY_BUCKETS] += (uint64_t)nanoseconds;
}

void pg_histogram_take(struct pg_pool *scratch, struct pg_counters *counters, const char *name,
                       struct pg_histogram *histogram)
{
    for (size_t bucket = 0; bucket <= PG_LATENCY_BUCKETS; bucket++) {
        const char *key = pg_counters_bucket_key(scratch, name, bucket);
        if (histogram->counts[bucket])
            pg_counters_add(counters, key, atomic_exchange(&histogram->counts[bucket], 0));
    }
}
