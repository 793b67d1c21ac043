/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Calls that may hang, made in a fork of the daemon that is killed if one is late. The fork leaves
 * the job's cgroups, so that the job can end although a dead disk keeps the fork.
 */
#ifndef PG_SPANK_FORKED_CALL_H
#define PG_SPANK_FORKED_CALL_H

#include "os/worker.h"

typedef pg_pairs pg_forked_function(struct pg_pool *pool, pg_pairs request);

/* Starts with its pool. The fork is slow to make, so it is kept from one call to the next. */
struct pg_forked_call {
    struct pg_pool *pool;
    struct pg_worker worker;
    bool sent; /* a request is under way */
};

/* Sends the request of the next pg_forked_call, which must be the same, ahead of time. */
void pg_forked_call_early(struct pg_forked_call *call, pg_forked_function *function,
                          pg_pairs request);
bool pg_forked_call(struct pg_forked_call *call, pg_forked_function *function, pg_pairs request,
                    pg_deadline deadline, pg_pairs *reply, struct pg_error *error);
void pg_forked_call_close(struct pg_forked_call *call);

#endif
