/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the plugins learn from the Slurm daemon that has loaded them. */
#ifndef PG_SLURM_DAEMON_H
#define PG_SLURM_DAEMON_H

#include <sys/types.h>

#include <time.h>

#include "base/pool.h"
#include "os/log.h"

/* pilotguard.conf beside the daemon's own slurm.conf. */
const char *pg_daemon_config_path(struct pg_pool *pool);

const char *pg_daemon_slurm_conf(void);
uid_t pg_daemon_slurm_user(void);
const char *pg_daemon_cluster(void);
const char *pg_daemon_plugin_dir(void);

/* In a hook: does JobSubmitPlugins have this one? */
bool pg_daemon_lists_submit_plugin(struct pg_pool *pool, const char *name);

/* In slurmctld, under its partition lock. NULL if there is none. */
const char *pg_daemon_default_partition(void);

/* In a hook. */
bool pg_daemon_is_federated(void);

/* pilotguard's folder under StateSaveLocation, which all controllers share. */
const char *pg_daemon_state_dir(struct pg_pool *pool);
/* pilotguard's folder on a node: the same for its slurmd and for each slurmstepd. */
const char *pg_daemon_spool_dir(struct pg_pool *pool);

/* In slurmctld, from any thread: when it last took control. 0 while it is a standby. */
time_t pg_daemon_control_since(void);
/* Unlike a primary that is still starting, a backup without control writes no file at all. */
bool pg_daemon_is_standby(void);
/* Every hook calls this, since a standby runs none. */
void pg_daemon_note_hook(void);

pg_log_fn pg_daemon_log;

#endif
