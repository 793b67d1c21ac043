/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/job_submit_lua/counts.h"

#include <stdatomic.h>

#include "base/text.h"
#include "store/status.h"

static _Atomic uint64_t calls[2];
static _Atomic uint64_t failures[PG_JOB_SUBMIT_LUA_FAULT_COUNT];
static struct pg_histogram latency;

void pg_job_submit_lua_count_call(bool is_update, int64_t nanoseconds)
{
    calls[is_update]++;
    pg_histogram_add(&latency, nanoseconds);
}

void pg_job_submit_lua_count_failure(unsigned cause)
{
    failures[cause]++;
}

static void take(struct pg_pool *scratch, struct pg_counters *counters, const char *family,
                 const char *label, _Atomic uint64_t *count)
{
    if (*count) {
        const char *key = pg_format(scratch, "%s\t%s", family, label);
        pg_counters_add(counters, key, atomic_exchange(count, 0));
    }
}

void pg_job_submit_lua_counts_take(struct pg_pool *scratch, struct pg_counters *counters)
{
    take(scratch, counters, PG_COUNTER_JOB_SUBMIT_LUA_CALLS, PG_JOB_SUBMIT_LUA_SUBMIT,
         &calls[false]);
    take(scratch, counters, PG_COUNTER_JOB_SUBMIT_LUA_CALLS, PG_JOB_SUBMIT_LUA_MODIFY,
         &calls[true]);
    for (unsigned cause = PG_JOB_SUBMIT_LUA_TIMEOUT; cause < PG_JOB_SUBMIT_LUA_FAULT_COUNT; cause++)
        take(scratch, counters, PG_COUNTER_JOB_SUBMIT_LUA_FAILURES,
             pg_job_submit_lua_fault_names[cause], &failures[cause]);
    pg_histogram_take(scratch, counters, PG_COUNTER_JOB_SUBMIT_LUA_LATENCY, &latency);
}
