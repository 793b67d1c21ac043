/* SPDX-License-Identifier: GPL-2.0-or-later */
/* In slurmstepd, once a pilot's launch has ended: sends what the controller is still owed. */
#ifndef PG_SPANK_STEP_END_H
#define PG_SPANK_STEP_END_H

#include "spank/shared_result.h"

/*
 * With `wait`, it returns only once the controller has answered. Slurm hears of the job's end after
 * that, so the tag is written while it still can be, and no requeue overtakes the start mark. The
 * job loses nothing by it, since its end cannot be recorded by a silent controller either.
 */
void pg_step_end(struct pg_pool *pool, pg_pairs result, const struct pg_task_end *end, bool wait);

#endif
