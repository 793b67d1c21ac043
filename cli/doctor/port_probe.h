/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Does anything accept connections where a node's slurmd should be? */
#ifndef PG_CLI_DOCTOR_PORT_PROBE_H
#define PG_CLI_DOCTOR_PORT_PROBE_H

#include "slurm/client/nodes.h"

typedef PG_LIST(struct pg_node *) pg_node_refs;

/* Sets `listening` and `refusing`. All are tried at once, for two seconds, and nothing is sent. */
bool pg_port_probe(struct pg_pool *pool, pg_node_refs nodes, struct pg_error *error);

#endif
