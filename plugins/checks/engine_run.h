/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs one check in a process of its own, which is killed at the deadline. */
#ifndef PG_CHECKS_ENGINE_RUN_H
#define PG_CHECKS_ENGINE_RUN_H

#include "checks/check.h"

struct pg_check_row {
    const char *what; /* for "... gave no answer" */
    bool (*applies)(const struct pg_launch *launch);
    void (*run)(struct pg_check *check);
    bool as_user;
    bool is_advice; /* gets a share of the time, and its failure to answer only warns */
};

/* Adds the check's findings and facts to the outcome. */
void pg_engine_run_check(struct pg_pool *pool, const struct pg_check_row *row,
                         const struct pg_launch *launch, struct pg_launch_result *outcome);

/* In a worker: asks the process that started it, which answers under the same key. */
enum pg_queued pg_check_ask_if_queued(struct pg_pool *pool, const char *key, pg_deadline deadline,
                                      uint32_t job_id);

#endif
