/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The plugin's part in finding idle pilots. Each step of a pilot leaves an empty file,
 * watched/PERIOD.UID.JOB.STEPD.IDLE_AFTER.MAX_IDLE.NODE, with its times in seconds. While there is
 * one, slurmd runs pilotguard-idle once in each period, and that does the rest.
 */
#ifndef PG_SPANK_IDLE_WATCH_H
#define PG_SPANK_IDLE_WATCH_H

#include "launch/node/io.h"
#include "launch/node/result.h"
#include "launch/node/step.h"

#define PG_IDLE_PROGRAM "pilotguard-idle"
/* The plugin's one message. The worker answers with lines to log, and then hangs up. */
#define PG_IDLE_SAY_FOLDER "folder"
#define PG_IDLE_SAY_SLURM_CONF "slurm_conf"
#define PG_IDLE_SAY_LOG "log"

void pg_idle_watch_begin(struct pg_io *io, const struct pg_step *step,
                         const struct pg_step_result *result, pid_t stepd);

struct pg_idle_watch {
    const char *folder, *slurm_conf;
    pg_deadline last; /* the last run, or when there was last nothing to watch */
};
/* For pg_pool_try, in slurmd's thread: runs the worker if that is due. */
void pg_idle_watch_round(struct pg_pool *pool, void *context);

#endif
