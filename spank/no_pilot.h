/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A node that has no configuration must read a job to learn that it is no pilot. So that a step on
 * many nodes does not have each of them do that, srun does it once, and tells them.
 */
#ifndef PG_SPANK_NO_PILOT_H
#define PG_SPANK_NO_PILOT_H

#include <slurm/spank.h>

#include "base/pool.h"

/* In srun, just before it launches a step. */
void pg_no_pilot_tell(struct pg_pool *pool, spank_t spank);

#endif
