/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's way of writing many node names, such as c[1-3,7]. Needs no cluster. */
#ifndef PG_SLURM_CLIENT_HOSTLIST_H
#define PG_SLURM_CLIENT_HOSTLIST_H

#include "base/list.h"

/* No names if the text is NULL or malformed, or stands for more nodes than a cluster can have. */
pg_strings pg_hostlist_expand(struct pg_pool *pool, const char *hostlist);

bool pg_hostlist_has(const char *hostlist, const char *name);

/* Sorted, and without repeats. */
const char *pg_hostlist_format(struct pg_pool *pool, pg_strings names);

#endif
