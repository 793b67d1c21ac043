/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plugin's side of the exchange with pilotguard-launch, which workers/protocol.h lays out. */
#ifndef PG_SPANK_LAUNCH_CLIENT_H
#define PG_SPANK_LAUNCH_CLIENT_H

#include "spank/rpc.h"
#include "spank/step.h"

struct pg_launch_client {
    struct pg_pool *pool;
    struct pg_worker worker;
    bool has_hello;
    bool file_is_absent, seems_pilot, may_need_state; /* as the hello says */
    pg_millis timeout;                                /* LaunchTimeout */
    pg_deadline deadline;                             /* of all the checks */
    pg_pairs terms;                                   /* empty until the worker has named them */
    bool controller_silent; /* the worker asked about another job, and slurmctld did not say */
    struct pg_error error;  /* why the worker is gone, if it is */
};

/*
 * Starts the worker, and waits a second at most for it to read the configuration. With `guess`,
 * returns false if no profile could match the step. Any failure shows when the worker is consulted.
 */
bool pg_launch_client_open(struct pg_pool *pool, struct pg_launch_client *client,
                           const struct pg_step *step, bool guess);
/* When a single RPC that starts now must be over: after a quarter of LaunchTimeout. */
pg_deadline pg_launch_client_rpc_deadline(const struct pg_launch_client *client);
/* Waits for the rest of the configuration's time. */
void pg_launch_client_await_config(struct pg_launch_client *client, const struct pg_step *step);
/* On a node with no file, starts the deadline anew from the LaunchTimeout that the job carries. */
void pg_launch_client_use_carried_timeout(struct pg_launch_client *client, pg_pairs carried);
/* Sends the launch, and serves the worker until it gives its verdict. False if it gives none. */
bool pg_launch_client_consult(struct pg_launch_client *client, struct pg_rpc *rpc, pg_pairs launch,
                              pg_pairs *verdict);
/* A number among the terms; 0 if the worker has not named it. */
long long pg_launch_client_term(const struct pg_launch_client *client, const char *key);
void pg_launch_client_close(struct pg_launch_client *client);

/* For slurmd's start: has the last good files saved, so that they are there before any launch. */
void pg_launch_client_remember(struct pg_pool *pool, const struct pg_step *step);

#endif
