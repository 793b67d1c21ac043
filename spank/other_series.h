/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A node whose Slurm is of another series. SPANK's own calls and the checks' worker still serve,
 * but slurmctld can be neither asked nor told, so no pilot can be given its one start.
 */
#ifndef PG_SPANK_OTHER_SERIES_H
#define PG_SPANK_OTHER_SERIES_H

#include "launch/node/guarded_step.h"

/* For slurmd's log, as it starts. */
void pg_other_series_warn(struct pg_pool *pool);

/* Refuses what is certain to be an enforced pilot that has yet to start, and lets all else be. */
struct pg_step_result pg_other_series_judge(struct pg_io *io, const struct pg_step *step);

#endif
