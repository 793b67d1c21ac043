/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All that a launch waits for: the clock, slurmctld, the node's disk and the worker of its checks.
 * spank/ has the real table, and the simulation another. One process uses one.
 */
#ifndef PG_LAUNCH_NODE_IO_H
#define PG_LAUNCH_NODE_IO_H

#include "base/error.h"
#include "launch/node/outbox_files.h"
#include "launch/node/rpc.h"
#include "os/clock.h"
#include "os/log.h"

struct pg_io {
    struct pg_pool *pool;  /* for all that these return */
    struct pg_error error; /* of the last request to slurmctld that failed */
    bool disk_is_hung;     /* so it is not tried again */

    pg_deadline (*now)(void);
    time_t (*date)(void);
    void (*sleep)(pg_millis duration);
    uint64_t (*random)(void);
    pg_log_fn *log;
    /* Says how long the step's other tasks should wait for this one. */
    void (*expect_within)(struct pg_io *io, pg_millis duration);

    struct pg_rpc_reply (*ask)(struct pg_io *io, const struct pg_rpc *rpc, pg_deadline deadline);
    /* Sends the request of the next `ask`, which must be the same, ahead of time. */
    void (*ask_early)(struct pg_io *io, const struct pg_rpc *rpc);
    /* False if the disk has not answered by the deadline. Logs what goes wrong. */
    bool (*use_disk)(struct pg_io *io, const struct pg_disk_request *request, pg_deadline deadline,
                     struct pg_disk_reply *reply);
    /* Lets go of what those three keep from one call to the next. */
    void (*hang_up)(struct pg_io *io);

    /* As in os/worker.h and os/channel.h. The first message starts the worker. */
    bool (*tell_worker)(struct pg_io *io, pg_pairs message, pg_deadline deadline,
                        struct pg_error *error);
    bool (*worker_speaks_by)(struct pg_io *io, pg_deadline deadline);
    bool (*hear_worker)(struct pg_io *io, pg_pairs *message, pg_deadline deadline,
                        struct pg_error *error);
    void (*stop_worker)(struct pg_io *io);
};

pg_deadline pg_io_deadline_in(struct pg_io *io, pg_millis duration);
/* Rounded up; 0 once the deadline has passed. */
pg_millis pg_io_left_ms(struct pg_io *io, pg_deadline deadline);

/* The one way to try again. */
struct pg_retry {
    pg_deadline deadline;
    unsigned failures;
};
/*
 * Pauses before the next attempt, for longer each time and at random, so that nodes do not come
 * back at one moment. False if the deadline has passed.
 */
bool pg_io_retry(struct pg_io *io, struct pg_retry *retry);

/* Makes a request, and keeps its error. */
struct pg_rpc_reply pg_io_ask(struct pg_io *io, const struct pg_rpc *rpc, pg_deadline deadline);

/* Runs one of what may be days of attempts, in memory of its own. */
void pg_io_attempt(struct pg_io *io, void (*body)(struct pg_pool *pool, void *context),
                   void *context);

#endif
