/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Guarding one step on one node: find its tag, have it checked, and say what becomes of it. */
#ifndef PG_SPANK_STEP_GUARD_H
#define PG_SPANK_STEP_GUARD_H

#include "spank/shared_result.h"
#include "spank/step.h"

/*
 * In the step's first task on the node, while it is still root. Returns the result to post. With
 * `guess`, slurmctld is asked only if a profile could match the step.
 */
pg_pairs pg_step_guard(struct pg_pool *pool, const struct pg_step *step,
                       struct pg_shared_result *shared, bool guess);

#endif
