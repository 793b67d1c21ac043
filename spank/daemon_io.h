/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The real table of launch/node/io.h, for slurmd, slurmstepd and a step's first task. */
#ifndef PG_SPANK_DAEMON_IO_H
#define PG_SPANK_DAEMON_IO_H

#include "launch/node/io.h"
#include "os/worker.h"
#include "spank/shared_result.h"

struct pg_daemon_io {
    struct pg_io io;
    struct pg_shared_result *shared; /* NULL outside a task */
    const char *folder; /* the outbox's, in a thread that may hang on it and so need not fork */
    struct pg_worker worker;
    /* Slurm's requests wait far too long, so a fork makes them, and is killed if one is late. */
    struct pg_worker fork;
    bool is_asking; /* a request of ask_early is under way */
};

struct pg_daemon_io pg_daemon_io_open(struct pg_pool *pool);
void pg_daemon_io_close(struct pg_daemon_io *daemon);

#endif
