/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A runner: a fork of the engine that does one check after another, as it is told. */
#ifndef PG_CHECKS_RUNNER_H
#define PG_CHECKS_RUNNER_H

#include "checks/check_row.h"
#include "os/worker.h"

/* One part of one row. */
struct pg_task {
    const struct pg_check_row *rows, *row; /* the table, and its row there */
    size_t part;
    pg_deadline deadline;
    pg_pairs facts; /* those known when it starts */
};

/* Starts as {0}. It is forked for its first task, and waits for the next until it is killed. */
struct pg_runner {
    struct pg_worker worker;
    bool is_user; /* it has given up the daemon's rights */
};

/* All the tasks of one runner must have the same launch and the same table. */
bool pg_runner_give(struct pg_pool *pool, struct pg_runner *runner, const struct pg_launch *launch,
                    const struct pg_task *task, struct pg_error *error);

/* Answers a message that asks for something; false if it does not. */
bool pg_runner_serve(struct pg_pool *pool, const struct pg_runner *runner,
                     const struct pg_launch *launch, pg_pairs message);

/* The facts that a task's result adds. */
pg_pairs pg_runner_facts(struct pg_pool *pool, pg_pairs result);

/* In a worker: asks the process that started it. */
enum pg_queued pg_check_ask_if_queued(struct pg_pool *pool, const struct pg_launch *launch,
                                      struct pg_holder holder);

#endif
