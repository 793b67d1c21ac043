/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the plugins learn from the Slurm daemon that has loaded them. */
#ifndef PG_SLURM_DAEMON_H
#define PG_SLURM_DAEMON_H

#include <sys/types.h>

#include "base/pool.h"
#include "os/log.h"

/* pilotguard.conf beside the daemon's own slurm.conf. */
const char *pg_daemon_config_path(struct pg_pool *pool);

uid_t pg_daemon_slurm_user(void);
const char *pg_daemon_cluster(void);

/* In slurmctld, under its partition lock. NULL if there is none. */
const char *pg_daemon_default_partition(void);

pg_log_fn pg_daemon_log;

/* Logs each line of a text whose lines name pilotguard already, or are indented below one. */
void pg_daemon_log_text(struct pg_pool *pool, enum pg_log_level level, const char *text);

#endif
