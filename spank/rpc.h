/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The node's requests to slurmctld, each in a fork, since Slurm's own would wait far too long. */
#ifndef PG_SPANK_RPC_H
#define PG_SPANK_RPC_H

#include "core/note.h"
#include "os/clock.h"
#include "slurm/node_rpc.h"

bool pg_rpc_load(struct pg_pool *pool, uint32_t job_id, pg_deadline deadline, pg_pairs *record,
                 struct pg_error *error);

bool pg_rpc_write(struct pg_pool *pool, uint32_t job_id, const char *admin_comment,
                  const struct pg_note *note, pg_deadline deadline, struct pg_error *error);

#endif
