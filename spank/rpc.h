/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node's requests to slurmctld, under deadlines: Slurm's own would wait far too long. */
#ifndef PG_SPANK_RPC_H
#define PG_SPANK_RPC_H

#include "slurm/node_rpc.h"
#include "spank/forked_call.h"

struct pg_rpc {
    struct pg_forked_call call;
    struct pg_error error; /* of the last request that failed */
};

struct pg_rpc pg_rpc_open(struct pg_pool *pool);
void pg_rpc_close(struct pg_rpc *rpc);

/* Sends the request of the next call, which must be pg_rpc_load of this job, ahead of time. */
void pg_rpc_load_early(struct pg_rpc *rpc, uint32_t job_id);
/* Leaves *record alone if it fails. */
bool pg_rpc_load(struct pg_rpc *rpc, uint32_t job_id, pg_deadline deadline, pg_pairs *record);

/* As in node_rpc.h. At the deadline they return ETIMEDOUT. */
int pg_rpc_update(struct pg_rpc *rpc, uint32_t job_id, const char *admin_comment, pg_strings report,
                  pg_deadline deadline);
int pg_rpc_trial(struct pg_rpc *rpc, pg_strings report, pg_deadline deadline);

#endif
