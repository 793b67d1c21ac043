/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The Slurm that is installed now, which after an upgrade is not the one that we were built for. */
#ifndef PG_SLURM_CLIENT_INSTALLED_H
#define PG_SLURM_CLIENT_INSTALLED_H

#include "base/error.h"
#include "os/clock.h"
#include "slurm/client/slurm_conf.h"
#include "slurm/release.h"

/* From text that starts like "24.11.5"; otherwise 0. */
uint32_t pg_release_parse(const char *text);

/* The path of one of Slurm's programs, from PATH or the usual sbin folders; or NULL. */
const char *pg_installed_program(struct pg_pool *pool, const char *name);

/* What `daemon -V` says, or sinfo where there is no such daemon; or 0. Call it inside a worker. */
uint32_t pg_installed_release(struct pg_pool *pool, const char *daemon, pg_deadline deadline,
                              struct pg_error *error);

/* PluginDir, which unless slurm.conf sets it is a folder beside libslurm. */
const char *pg_installed_plugin_dir(struct pg_pool *pool, pg_slurm_conf conf);

#endif
