/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Guarding one step on one node: find its tag, have it checked, and say what becomes of it. */
#ifndef PG_LAUNCH_NODE_GUARD_H
#define PG_LAUNCH_NODE_GUARD_H

#include "launch/node/io.h"
#include "launch/node/result.h"
#include "launch/node/step.h"

/* In the step's first task on the node, while it is still root. */
struct pg_step_result pg_guard_step(struct pg_io *io, const struct pg_step *step);

/*
 * In slurmstepd, at the end of a batch pilot whose task was never forked. Slurm opens the job's
 * output before any hook that could refuse, so a missing folder can only be named now. The result
 * is empty for any other cause.
 */
struct pg_step_result pg_guard_unforked(struct pg_io *io, const struct pg_step *step);

#endif
