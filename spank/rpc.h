/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node's requests to slurmctld, made by a fork, since Slurm's own would wait far too long. */
#ifndef PG_SPANK_RPC_H
#define PG_SPANK_RPC_H

#include "core/node_report.h"
#include "os/worker.h"
#include "slurm/node_rpc.h"

/* Starts as {.pool = pool}. The fork is kept from one request to the next, unless it is late. */
struct pg_rpc {
    struct pg_pool *pool;
    struct pg_worker worker;
    bool asked; /* a request is under way */
};

/* Sends the request of the next call, which must be pg_rpc_load of this job, ahead of time. */
void pg_rpc_ask_early(struct pg_rpc *rpc, uint32_t job_id);

bool pg_rpc_load(struct pg_rpc *rpc, uint32_t job_id, pg_deadline deadline, pg_pairs *record,
                 struct pg_error *error);

bool pg_rpc_write(struct pg_rpc *rpc, uint32_t job_id, const char *admin_comment,
                  const struct pg_node_report *note, pg_deadline deadline, struct pg_error *error);

void pg_rpc_close(struct pg_rpc *rpc);

#endif
