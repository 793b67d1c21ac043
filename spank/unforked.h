/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A batch pilot whose task Slurm never forked. It opens the job's output before that, and before
 * any hook that could refuse, so a missing folder can only be named afterwards.
 */
#ifndef PG_SPANK_UNFORKED_H
#define PG_SPANK_UNFORKED_H

#include "spank/step.h"

/* In slurmstepd, at the step's end. Returns a result for pg_step_end: empty for any other cause. */
pg_pairs pg_unforked_explain(struct pg_pool *pool, const struct pg_step *step);

#endif
