/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the log says of a policy's failures, and how often. */
#ifndef PG_POLICY_FAILURE_LOG_H
#define PG_POLICY_FAILURE_LOG_H

#include <pthread.h>

#include "policy/client.h"

/* The errors of one period. */
struct pg_failure_log {
    pthread_mutex_t lock;
    pg_deadline until;
    uint64_t hashes[16], withheld;
    size_t count;
};

/* Each error is logged once in a period, and only so many different ones. */
void pg_failure_log_call(struct pg_pool *pool, struct pg_failure_log *logged, pg_log_fn *log,
                         const struct pg_policy_call *call,
                         const struct pg_policy_client_result *result);

/* Ends the period if it is over, or at once, and logs how many errors it withheld. */
void pg_failure_log_end_period(struct pg_failure_log *logged, pg_log_fn *log, bool at_once);

void pg_failure_log_breaker(struct pg_pool *pool, pg_log_fn *log,
                            const struct pg_policy_call *call);

#endif
