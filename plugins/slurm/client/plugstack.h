/* SPDX-License-Identifier: GPL-2.0-or-later */
/* plugstack.conf as it stands on the disk, split into words as Slurm splits it. */
#ifndef PG_SLURM_CLIENT_PLUGSTACK_H
#define PG_SLURM_CLIENT_PLUGSTACK_H

#include "base/error.h"
#include "base/list.h"

struct pg_plugstack_line {
    const char *place;   /* FILE:LINE */
    const char *keyword; /* Slurm ignores the line unless this is "required" or "optional" */
    const char *plugin;
    pg_strings arguments;
};
typedef PG_LIST(struct pg_plugstack_line) pg_plugstack;

/* Adds the lines of the file and of those that it includes. An absent file has none. */
bool pg_plugstack_read(struct pg_pool *pool, const char *path, pg_plugstack *lines,
                       struct pg_error *error);

#endif
