/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/job_submit_lua/counts.h"

#include <stdatomic.h>

#include "base/text.h"
#include "store/status.h"

static _Atomic uint64_t calls[2];
static _Atomic uint64_t failures[PG_JOB_SUBMIT_LUA_ERROR + 1];
static _Atomic uint64_t latency[PG_LATENCY_BUCKETS + 1]; /* the buckets, then their sum */
static atomic_bool broken, in_daemon;

void pg_job_submit_lua_count_call(bool is_update, int64_t nanoseconds)
{
    size_t bucket = 0;
    while (nanoseconds > pg_latency_bounds[bucket])
        bucket++;
    calls[is_update]++;
    latency[bucket]++;
    latency[PG_LATENCY_BUCKETS] += (uint64_t)nanoseconds;
}

void pg_job_submit_lua_count_failure(unsigned cause)
{
    failures[cause]++;
}

void pg_job_submit_lua_count_health(bool is_broken, bool is_in_daemon)
{
    broken = is_broken;
    in_daemon = is_in_daemon;
}

static void take(struct pg_pool *scratch, struct pg_counters *counters, const char *family,
                 const char *label, _Atomic uint64_t *count)
{
    if (*count) {
        const char *key = pg_format(scratch, "%s\t%s", family, label);
        pg_counters_add(counters, key, atomic_exchange(count, 0));
    }
}

static void set_gauge(struct pg_counters *counters, const char *key, uint64_t value)
{
    uint64_t before = pg_counters_get(counters, key);
    if (value != before)
        pg_counters_add(counters, key, value - before);
}

void pg_job_submit_lua_counts_take(struct pg_pool *scratch, struct pg_counters *counters)
{
    take(scratch, counters, PG_COUNTER_JOB_SUBMIT_LUA_CALLS, PG_JOB_SUBMIT_LUA_SUBMIT,
         &calls[false]);
    take(scratch, counters, PG_COUNTER_JOB_SUBMIT_LUA_CALLS, PG_JOB_SUBMIT_LUA_MODIFY,
         &calls[true]);
    for (unsigned cause = 0; cause <= PG_JOB_SUBMIT_LUA_ERROR; cause++)
        take(scratch, counters, PG_COUNTER_JOB_SUBMIT_LUA_FAILURES,
             cause == PG_JOB_SUBMIT_LUA_ERROR ? "lua-error" : pg_job_submit_lua_fault_names[cause],
             &failures[cause]);
    for (size_t bucket = 0; bucket <= PG_LATENCY_BUCKETS; bucket++) {
        if (latency[bucket]) {
            const char *key =
                pg_counters_bucket_key(scratch, PG_COUNTER_JOB_SUBMIT_LUA_LATENCY, bucket);
            pg_counters_add(counters, key, atomic_exchange(&latency[bucket], 0));
        }
    }
    set_gauge(counters, PG_COUNTER_JOB_SUBMIT_LUA_BROKEN, broken);
    set_gauge(counters, PG_COUNTER_JOB_SUBMIT_LUA_IN_DAEMON, in_daemon);
}
