/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plugin's side of the talk with pilotguard-launch, which protocol.h lays out. */
#ifndef PG_SPANK_LAUNCH_CLIENT_H
#define PG_SPANK_LAUNCH_CLIENT_H

#include "spank/rpc.h"
#include "spank/step.h"

struct pg_launch_client {
    struct pg_pool *pool;
    struct pg_worker worker;
    struct pg_rpc rpc;
    pg_millis timeout;     /* LaunchTimeout */
    pg_deadline deadline;  /* of all the checks */
    pg_pairs terms;        /* empty until the worker has named them */
    struct pg_error error; /* why the worker is gone, if it is */
};

/*
 * Asks for the job's record, and meanwhile starts the worker and learns the deadline. A failure
 * shows when the worker is consulted.
 */
struct pg_launch_client pg_launch_client_open(struct pg_pool *pool, const struct pg_step *step);

/* When an RPC that starts now must be over: slurmctld may take a quarter of LaunchTimeout. */
pg_deadline pg_launch_client_rpc_deadline(const struct pg_launch_client *client);

/* Sends the launch, and serves the worker until it gives its verdict. False if it gives none. */
bool pg_launch_client_consult(struct pg_launch_client *client, pg_pairs launch, pg_pairs *verdict);

void pg_launch_client_close(struct pg_launch_client *client);

/* For slurmd's start: has the last good files saved, so that they are there before any launch. */
void pg_launch_client_remember(struct pg_pool *pool, const struct pg_step *step);

#endif
