/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps pilotguard-avoid running, from the first pilot that has nodes to avoid, and tells it whose
 * jobs to look at. A plugin cannot send requests to its own daemon, and that program can.
 */
#ifndef PG_JOB_SUBMIT_AVOID_CLIENT_H
#define PG_JOB_SUBMIT_AVOID_CLIENT_H

#include <limits.h>
#include <stdatomic.h>
#include <time.h>

#include "os/log.h"
#include "os/worker.h"

struct pg_avoid_client {
    _Atomic uint64_t asked[64]; /* each a uid + 1, or 0 */

    /* The rest belongs to the thread that calls pg_avoid_client_tick. */
    pg_log_fn *log;
    char slurm_conf[PATH_MAX + 1];
    struct pg_worker worker;
    bool is_needed;
    time_t control_since;
    pg_deadline start_at;
};

void pg_avoid_client_init(struct pg_avoid_client *client, pg_log_fn *log, const char *slurm_conf);

/* From a hook. If too many users are waiting, this one's job starts a little late, as it is. */
void pg_avoid_client_ask(struct pg_avoid_client *client, uint32_t user_id);

/* Several times a second. `control_since` is 0 in a standby, which runs no worker. */
void pg_avoid_client_tick(struct pg_pool *pool, struct pg_avoid_client *client,
                          const char *state_dir, time_t control_since);
void pg_avoid_client_stop(struct pg_avoid_client *client);

#endif
