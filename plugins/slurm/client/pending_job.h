/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Changes to a job that waits. Call pg_controller_connect first. */
#ifndef PG_SLURM_CLIENT_PENDING_JOB_H
#define PG_SLURM_CLIENT_PENDING_JOB_H

#include "slurm/client/queue.h"

/* A time that has passed, such as 0, means now. */
bool pg_pending_job_set_begin(struct pg_pool *pool, const struct pg_queued_job *job,
                              pg_unix_time begin, struct pg_error *error);

/* Replaces its list of excluded nodes. "" clears that. */
bool pg_pending_job_exclude(struct pg_pool *pool, const struct pg_queued_job *job,
                            const char *nodes, struct pg_error *error);

/* Does Slurm see a time at which it could start, on the nodes that are in service? */
bool pg_pending_job_can_start(struct pg_pool *pool, const struct pg_queued_job *job);

#endif
