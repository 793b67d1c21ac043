/* SPDX-License-Identifier: GPL-2.0-or-later */
/* slurm.conf as it stands on the disk: what a controller would read at its next start. */
#ifndef PG_SLURM_CLIENT_SLURM_CONF_H
#define PG_SLURM_CLIENT_SLURM_CONF_H

#include "base/error.h"
#include "base/list.h"

/* The Key=Value words of each line. Keys are in lower case. */
typedef PG_LIST(pg_pairs) pg_slurm_conf;

/* Reads the file and its includes, as this release of Slurm does. It judges no key and no value. */
bool pg_slurm_conf_read(struct pg_pool *pool, const char *path, pg_slurm_conf *conf,
                        struct pg_error *error);

/* The last value of a cluster-wide key, given in lower case; or NULL. */
const char *pg_slurm_conf_get(pg_slurm_conf conf, const char *key);

/* Each partition's name, with the State that the file gives it. */
pg_pairs pg_slurm_conf_partitions(struct pg_pool *pool, pg_slurm_conf conf);

struct pg_include {
    const char *name; /* as it is written */
    const char *from; /* the path of the file that has the line */
};
typedef PG_LIST(struct pg_include) pg_includes;

/*
 * What configless slurmctld, from 23.11 on, takes for an include in the Lua files of this folder,
 * and in those that they include. It sends each whose name has no slash to the nodes, unparsed.
 */
pg_includes pg_slurm_conf_lua_includes(struct pg_pool *pool, const char *folder);

/* Is it the copy that a configless slurmd or sackd keeps? */
bool pg_slurm_conf_is_cached(struct pg_pool *pool, const char *path);

/*
 * $SLURM_CONF, else the first of Slurm's usual places that exists, else the first of them. It does
 * not ask libslurm, which would wait a minute for a missing file.
 */
const char *pg_slurm_conf_path(void);

#endif
