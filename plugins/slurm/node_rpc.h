/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's requests to slurmctld: read a job's record, and send a report. All may block. */
#ifndef PG_SLURM_NODE_RPC_H
#define PG_SLURM_NODE_RPC_H

#include <stdint.h>

#include "base/error.h"
#include "base/list.h"

/* Beside the fields of pg_job_encode, a record has these. */
#define PG_JOB_OWNER "owner"
#define PG_JOB_IS_BATCH "is_batch"
#define PG_JOB_RESTARTS "restarts"
#define PG_JOB_IS_PENDING "is_pending"
#define PG_JOB_HAS_ENDED "has_ended"
#define PG_JOB_WAS_KILLED "was_killed" /* cancelled, preempted, out of time, or its node failed */
#define PG_JOB_ARRAY_TASK "array_task"
#define PG_JOB_IS_QUEUED "is_queued" /* 1 unless it has ended, and its processes with it */
#define PG_JOB_IS_SUSPENDED "is_suspended"
#define PG_JOB_SUSPEND_TIME "suspend_time" /* of the last suspension or resumption */
#define PG_JOB_SUBMIT_TIME "submit_time"
#define PG_JOB_END_TIME "end_time" /* if it has a time limit */
#define PG_JOB_READ_AT "read_at"   /* by the controller's clock */

/* A job that slurmctld does not know has a record too: an empty one. */
bool pg_node_rpc_load(struct pg_pool *pool, uint32_t job_id, pg_pairs *record,
                      struct pg_error *error);

/*
 * The two ways to send a report: an update of the job, and a trial submission. `report` is a list
 * of KEY=value that the hooks see in spank_job_env, and that Slurm ignores. Both return 0 or
 * Slurm's error code.
 */
int pg_node_rpc_update(struct pg_pool *pool, uint32_t job_id, const char *admin_comment,
                       pg_strings report);
int pg_node_rpc_trial(struct pg_pool *pool, pg_strings report);

/* What such a code means, unless it is an answer of our own plugin. */
enum pg_rpc_failure {
    PG_RPC_SILENT,  /* the request may not have arrived */
    PG_RPC_NOT_YET, /* Slurm refuses updates until slurmdbd knows the job */
    PG_RPC_JOB_ENDED,
    PG_RPC_NO_UPDATE, /* Slurm does not know the job, or never updates one of its kind */
    PG_RPC_REFUSED,   /* by another job_submit plugin, as nothing else is left */
};
enum pg_rpc_failure pg_node_rpc_failure(int code);
const char *pg_node_rpc_error(int code);

#endif
