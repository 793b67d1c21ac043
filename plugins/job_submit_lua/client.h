/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One pilotguard-job-submit-lua process, seen from outside. */
#ifndef PG_JOB_SUBMIT_LUA_CLIENT_H
#define PG_JOB_SUBMIT_LUA_CLIENT_H

#include "core/config_types.h"
#include "job_submit_lua/files.h"
#include "job_submit_lua/protocol.h"
#include "job_submit_lua/records.h"
#include "os/worker.h"

/* Starts as {0}. One thread uses it at a time, and only under pg_pool_try in a daemon. */
struct pg_job_submit_lua_client {
    struct pg_worker worker;
    struct pg_job_submit_lua_layout layout;
    struct pg_pool pool;   /* holds the last message */
    pid_t late_copy_group; /* where a spare would be whose pid was never told; or 0 */
};

/* What the worker takes from slurm.conf. */
struct pg_job_submit_lua_slurm {
    const char *library, *plugin_dir, *cluster;
    bool is_offline;
    uint32_t release; /* of the slurmctld that it is to serve, or 0 */
};

/* Whom the worker speaks to. Any function may be NULL. */
struct pg_job_submit_lua_listener {
    int log_level;
    void (*log)(int level, const char *line);
    void (*files)(void *context, pg_pairs message);
    void (*answer)(struct pg_pool *pool, void *context, pg_pairs question, pg_pairs *answer,
                   pg_deadline deadline);
    void *context;
    pg_deadline deadline; /* if not 0, in place of the end of the timeout */
};

struct pg_job_submit_lua_reply {
    enum pg_job_submit_lua_fault fault; /* after any, the worker is to be ended */
    const char *text; /* of a fault: printable, and with FILE:LINE where that is known */
    pg_pairs pairs;   /* good until the client is used again */
};

/* Starts the worker, which tests all that it relies on in Slurm's plugin. */
struct pg_job_submit_lua_reply
pg_job_submit_lua_client_start(struct pg_pool *pool, struct pg_job_submit_lua_client *client,
                               const struct pg_job_submit_lua_slurm *slurm);

/* The beginning of an order. */
pg_pairs pg_job_submit_lua_client_order(struct pg_pool *pool, const char *order);

/* The order to load a script. */
pg_pairs pg_job_submit_lua_client_load_order(struct pg_pool *pool,
                                             const struct pg_job_submit_lua_settings *settings);

/* Gives an order, and serves the worker until it is done. Any but a call gets five seconds. */
struct pg_job_submit_lua_reply
pg_job_submit_lua_client_ask(struct pg_pool *pool, struct pg_job_submit_lua_client *client,
                             pg_pairs order, const struct pg_job_submit_lua_settings *settings,
                             const struct pg_job_submit_lua_listener *listener);

/*
 * Has it make a spare of itself. A worker that fails to answer is of no more use, and its next
 * order finds it absent.
 */
bool pg_job_submit_lua_client_copy(struct pg_job_submit_lua_client *client,
                                   struct pg_job_submit_lua_client *copy, bool *lost_connections,
                                   pg_deadline deadline);

/* It gets a second to close its Lua state, or after a fault to kill that call's children. */
void pg_job_submit_lua_client_end(struct pg_job_submit_lua_client *client);

#endif
