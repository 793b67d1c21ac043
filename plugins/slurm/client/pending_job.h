/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Changes to a job that waits. Call pg_controller_connect first. */
#ifndef PG_SLURM_CLIENT_PENDING_JOB_H
#define PG_SLURM_CLIENT_PENDING_JOB_H

#include "slurm/client/queue.h"

struct pg_job_changes {
    bool sets_begin;
    pg_unix_time begin;         /* a time that has passed, such as 0, means now */
    const char *excluded_nodes; /* "" clears the list; NULL leaves it, as for the next */
    const char *admin_comment;
    bool splits; /* of an array, only the first task is meant, which so gets a record of its own */
};

/* error->number is EALREADY if the job no longer waits. */
bool pg_pending_job_change(struct pg_pool *pool, const struct pg_queued_job *job,
                           const struct pg_job_changes *changes, struct pg_error *error);

/* Does Slurm see a time at which it could start, on the nodes that are in service? */
bool pg_pending_job_can_start(struct pg_pool *pool, const struct pg_queued_job *job);
/* The same. Slurm shows job_submit the trial under that name, and then uses only its id. */
bool pg_pending_job_try(struct pg_pool *pool, uint32_t job_id, const char *name);

#endif
