/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the first task on a node decides for its step, and leaves for the step's end. */
#ifndef PG_LAUNCH_NODE_RESULT_H
#define PG_LAUNCH_NODE_RESULT_H

#include "launch/report.h"
#include "os/clock.h"

/* An empty one lets the step be. */
struct pg_step_result {
    uint32_t exit_code;
    const char *text; /* for the step's stderr */
    pg_pairs variables;
    /*
     * Without the controller's answer, a restart may show only in a variable that Slurm sets after
     * the checks. This is the text with which to refuse the job, as PG_EXIT_UNKNOWN, if it then
     * does.
     */
    const char *if_restarted;

    struct pg_report report; /* of a launch; else its launch is 0 */
    bool report_is_owed;
    bool report_is_stored; /* in the outbox */
    pg_deadline started_at;
    pg_millis min_run_time, timeout;

    pg_millis idle_after, max_idle; /* for the first task alone; 0 for never */
};

/* What became of the first task afterwards. */
struct pg_task_end {
    bool refused_as_restarted;
    int wait_status;
    pg_deadline at; /* 0 until it has ended */
};

pg_pairs pg_step_result_encode(struct pg_pool *pool, const struct pg_step_result *result);
struct pg_step_result pg_step_result_decode(struct pg_pool *pool, pg_pairs pairs);

/* Once the task has its final environment, which tells whether this is a restart. */
void pg_step_result_settle(struct pg_step_result *result, bool is_restart, struct pg_task_end *end);

#endif
