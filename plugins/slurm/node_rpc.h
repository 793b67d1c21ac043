/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's two requests to slurmctld: read a job's record, and write its tag. Both may block. */
#ifndef PG_SLURM_NODE_RPC_H
#define PG_SLURM_NODE_RPC_H

#include <stdint.h>

#include "base/error.h"
#include "base/list.h"

/* Beside the fields of pg_job_encode, a record has these. */
#define PG_JOB_IS_BATCH "is_batch"
#define PG_JOB_RESTARTS "restarts"
#define PG_JOB_IS_QUEUED "is_queued" /* 1 unless it has ended, and its processes with it */
#define PG_JOB_END_TIME "end_time"   /* if it has a time limit */

/* A job that slurmctld does not know has a record too: an empty one. */
bool pg_node_rpc_load(struct pg_pool *pool, uint32_t job_id, pg_pairs *record,
                      struct pg_error *error);

/*
 * `note` is a list of KEY=value that job_modify sees in spank_job_env, and that Slurm ignores.
 * error->number is ECANCELED if the job has ended.
 */
bool pg_node_rpc_write(struct pg_pool *pool, uint32_t job_id, const char *admin_comment,
                       pg_strings note, struct pg_error *error);

#endif
