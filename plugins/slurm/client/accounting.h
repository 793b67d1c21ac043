/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Jobs that have left the queue, as sacct remembers them. */
#ifndef PG_SLURM_CLIENT_ACCOUNTING_H
#define PG_SLURM_CLIENT_ACCOUNTING_H

#include "slurm/client/queue.h"

/*
 * Adds one job, or all tasks of an array. An unknown id adds nothing, and so does a cluster without
 * accounting. sacct is used because slurmdb's structures change with every release.
 */
bool pg_accounting_load_job(struct pg_pool *pool, const char *id, pg_queue *jobs,
                            struct pg_error *error);

/* Likewise, a user's jobs that were in the queue at some moment since then. */
bool pg_accounting_load_user(struct pg_pool *pool, uint32_t user_id, pg_unix_time since,
                             pg_queue *jobs, struct pg_error *error);

#endif
