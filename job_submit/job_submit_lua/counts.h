/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The calls, failures and latency of a site's script, on their way to the metrics. */
#ifndef PG_JOB_SUBMIT_JOB_SUBMIT_LUA_COUNTS_H
#define PG_JOB_SUBMIT_JOB_SUBMIT_LUA_COUNTS_H

#include "job_submit_lua/protocol.h"
#include "store/counters.h"

/* Any thread may call these. */
void pg_job_submit_lua_count_call(bool is_update, int64_t nanoseconds);
void pg_job_submit_lua_count_failure(unsigned cause);

/* Moves what has been counted into the controller's counters. */
void pg_job_submit_lua_counts_take(struct pg_pool *scratch, struct pg_counters *counters);

#endif
