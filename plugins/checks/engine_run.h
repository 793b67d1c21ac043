/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs checks, each in a process of its own that is killed at the deadline. */
#ifndef PG_CHECKS_ENGINE_RUN_H
#define PG_CHECKS_ENGINE_RUN_H

#include "checks/check.h"

struct pg_check_row {
    const char *what; /* for "... gave no answer" */
    void (*run)(struct pg_check *check);
    /* It has one of these two. With `parts`, it is run once for each item of a list. */
    bool (*applies)(const struct pg_launch *launch);
    size_t (*parts)(const struct pg_launch *launch);
    /* If this is true, it starts once the first row has ended, and has that row's facts. */
    bool (*follows_first)(const struct pg_launch *launch);
    bool as_user;
    bool is_advice; /* gets a share of the time, and its failure to answer only warns */
};

/* Runs those that apply side by side. Adds their facts, and their findings in the rows' order. */
void pg_engine_run_checks(struct pg_pool *pool, const struct pg_check_row *rows, size_t count,
                          const struct pg_launch *launch, struct pg_launch_result *outcome);

/* In a worker: asks the process that started it. */
enum pg_queued pg_check_ask_if_queued(struct pg_pool *pool, const struct pg_launch *launch,
                                      uint32_t job_id, const char *submission);

#endif
