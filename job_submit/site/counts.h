/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The calls, failures and latency of a site's script, on their way to the metrics. */
#ifndef PG_JOB_SUBMIT_SITE_COUNTS_H
#define PG_JOB_SUBMIT_SITE_COUNTS_H

#include "site_lua/protocol.h"
#include "store/counters.h"

/* Beside each enum pg_site_fault. */
#define PG_SITE_LUA_ERROR PG_SITE_FAULT_COUNT

/* Any thread may call these. */
void pg_site_count_call(bool is_update, int64_t nanoseconds);
void pg_site_count_failure(unsigned cause);
void pg_site_count_health(bool is_broken, bool is_in_daemon);

/* Moves what has been counted into the controller's counters. */
void pg_site_counts_take(struct pg_pool *scratch, struct pg_counters *counters);

#endif
