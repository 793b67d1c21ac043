/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes a node's request to slurmctld. It may block for long. */
#ifndef PG_SLURM_NODE_RPC_H
#define PG_SLURM_NODE_RPC_H

#include "launch/node/rpc.h"

struct pg_rpc_reply pg_node_rpc(struct pg_pool *pool, const struct pg_rpc *rpc);

#endif
