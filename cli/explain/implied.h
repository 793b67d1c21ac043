/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What sbatch works out by itself, once it has read every option. The counts that it derives from
 * --hint, -B, --tres-per-task and the GPU options are left out.
 */
#ifndef PG_CLI_EXPLAIN_IMPLIED_H
#define PG_CLI_EXPLAIN_IMPLIED_H

#include "core/job.h"

/* `given` has each option's last value under its full name. */
void pg_sbatch_add_implied(struct pg_pool *pool, struct pg_job *job, pg_pairs given);

#endif
