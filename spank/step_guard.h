/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Guarding one step on one node: read the tag, have the launch judged, and write the tag. */
#ifndef PG_SPANK_STEP_GUARD_H
#define PG_SPANK_STEP_GUARD_H

#include "spank/shared_result.h"
#include "spank/step.h"

/* The result, as it is posted on the shared. An empty one lets the step be. */
#define PG_RESULT_EXIT_CODE "exit_code"
#define PG_RESULT_TEXT "text" /* for the step's stderr */
#define PG_RESULT_SET "set."  /* + a variable's name */

/*
 * Without the job's record, a restart shows only in SLURM_RESTART_COUNT, which Slurm sets after the
 * checks. This is the text with which to refuse the job, as PG_EXIT_UNKNOWN, if it then does.
 */
#define PG_RESULT_IF_RESTARTED "if_restarted"

/* In the step's first task on the node, while it is still root. */
pg_pairs pg_step_guard_launch(struct pg_pool *pool, const struct pg_step *step,
                              struct pg_shared_result *shared);

/* In slurmstepd, when that task has ended: records a short run, and a start mark that was lost. */
void pg_step_guard_end(struct pg_pool *pool, const struct pg_step *step, pg_pairs result,
                       int status);

#endif
