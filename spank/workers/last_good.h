/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Saves a node's configuration as its last good version, in a DataDir that may hang. */
#ifndef PG_SPANK_WORKERS_LAST_GOOD_H
#define PG_SPANK_WORKERS_LAST_GOOD_H

#include "checks/check.h"
#include "os/log.h"
#include "store/config_load.h"

/* In a fork of its own. False if DataDir gave no answer. */
bool pg_last_good_keep(struct pg_pool *pool, const struct pg_config_file *file, pg_log_fn *log);

/* Spares that fork: the process of the launch's checks does it first. */
void pg_last_good_keep_as_chore(struct pg_launch *launch, const struct pg_config_file *file);

/* Logs what went wrong with that, if the checks' facts tell of anything. */
void pg_last_good_log_chore(struct pg_pool *pool, pg_pairs facts, pg_log_fn *log);

#endif
