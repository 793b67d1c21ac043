/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Memory that slurmstepd shares with the tasks of one step. The first task on the node judges the
 * launch and posts the result; the other tasks wait for it, and slurmstepd reads it at the end.
 */
#ifndef PG_SPANK_SHARED_RESULT_H
#define PG_SPANK_SHARED_RESULT_H

#include "base/list.h"
#include "os/clock.h"

/* The result. An empty one lets the step be. */
#define PG_RESULT_EXIT_CODE "exit_code"
#define PG_RESULT_TEXT "text" /* for the step's stderr */
#define PG_RESULT_SET "set."  /* + a variable's name */
/*
 * Without the job's record, a restart shows only in SLURM_RESTART_COUNT, which Slurm sets after the
 * checks. This is the text with which to refuse the job, as PG_EXIT_UNKNOWN, if it then does.
 */
#define PG_RESULT_IF_RESTARTED "if_restarted"
/* The rest is for the end of the step. */
#define PG_RESULT_REPORT "report." /* + a key of pg_report_encode */
#define PG_RESULT_REPORT_IS_OWED "report_is_owed"
#define PG_RESULT_REPORT_IS_STORED "report_is_stored"
#define PG_RESULT_STARTED_AT_NS "started_at"
#define PG_RESULT_MIN_RUN_TIME_MS "min_run_time"
#define PG_RESULT_TIMEOUT_MS "timeout"

/* What became of the first task after the result was posted. */
struct pg_task_end {
    bool refused_as_restarted;
    int wait_status;
    pg_deadline at; /* 0 until it has ended */
};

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

/* Posts once. False if the message is too large. */
bool pg_shared_result_post(struct pg_pool *pool, struct pg_shared_result *shared, pg_pairs message);

/* False if nothing was posted in that time. */
bool pg_shared_result_await(struct pg_shared_result *shared);

/* Empty if nothing was posted. */
pg_pairs pg_shared_result_read(struct pg_pool *pool, struct pg_shared_result *shared);

struct pg_task_end *pg_shared_result_task_end(struct pg_shared_result *shared);

#endif
