/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the log says of a policy's failures, and how often. */
#ifndef PG_POLICY_FAILURE_LOG_H
#define PG_POLICY_FAILURE_LOG_H

#include "policy/breaker.h"
#include "policy/client.h"

/* The errors of one period. Its owner locks it. */
struct pg_failure_log {
    pg_deadline until;
    uint64_t hashes[16], withheld;
    size_t count;
};

/* May this error be logged? Each is logged once in a period, and only so many different ones. */
bool pg_failure_log_admits(struct pg_failure_log *logged, const char *text);
/* Ends the period if it is over, and then returns how many errors it withheld. */
uint64_t pg_failure_log_end_period(struct pg_failure_log *logged);

void pg_failure_log_call(struct pg_pool *pool, pg_log_fn *log, const struct pg_policy_call *call,
                         const struct pg_policy_client_result *result);
void pg_failure_log_breaker(struct pg_pool *pool, pg_log_fn *log, const struct pg_policy_call *call,
                            enum pg_breaker_scope tripped);
void pg_failure_log_withheld(pg_log_fn *log, uint64_t count);

#endif
