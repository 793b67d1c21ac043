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

/* Likewise, the jobs of a user, or for UINT32_MAX of all, that were in the queue since then. */
bool pg_accounting_load_user(struct pg_pool *pool, uint32_t user_id, pg_unix_time since,
                             pg_queue *jobs, struct pg_error *error);

struct pg_accounting_reader {
    /* `run` and its texts last only for the call. It has no AdminComment and no exit code. */
    void (*take)(void *context, const struct pg_queued_job *run);
    void *context;
    bool is_disabled; /* set if the cluster has no accounting */
};

/*
 * Gives the reader each run of every user's jobs in the last `span` seconds, and keeps none. A job
 * that was requeued has several runs.
 */
bool pg_accounting_read(struct pg_pool *pool, pg_seconds span, struct pg_accounting_reader *reader,
                        struct pg_error *error);

#endif
