/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Memory that slurmstepd shares with the tasks of one step. The first task on the node judges the
 * launch and posts the result; the other tasks wait for it, and slurmstepd reads it at the end.
 */
#ifndef PG_SPANK_SHARED_RESULT_H
#define PG_SPANK_SHARED_RESULT_H

#include "launch/node/result.h"

struct pg_shared_result;

/* Before the tasks are forked. NULL without memory. */
struct pg_shared_result *pg_shared_result_create(void);

/*
 * slurmstepd moves each new task through a cgroup, task_special, that it tries only once to remove.
 * A process born there would keep the job's cgroups for good, so the first task starts none until
 * slurmstepd has posted this. False if that did not come in time.
 */
void pg_shared_result_post_placement(struct pg_shared_result *shared);
bool pg_shared_result_await_placement(struct pg_shared_result *shared);

/* The first task says how long the others should wait for it. */
void pg_shared_result_expect_within(struct pg_shared_result *shared, pg_millis duration);

/* Posts once. False if the result is too large. */
bool pg_shared_result_post(struct pg_pool *pool, struct pg_shared_result *shared,
                           const struct pg_step_result *result);

/* False if nothing was posted in that time. */
bool pg_shared_result_await(struct pg_shared_result *shared);

/* Empty if nothing was posted. */
struct pg_step_result pg_shared_result_read(struct pg_pool *pool, struct pg_shared_result *shared);

struct pg_task_end *pg_shared_result_task_end(struct pg_shared_result *shared);

#endif
