/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which mounted file system holds a path, even one that is missing or on a dead mount. */
#ifndef PG_CHECKS_FILE_SYSTEM_H
#define PG_CHECKS_FILE_SYSTEM_H

#include "base/pool.h"

struct pg_file_system {
    const char *folder; /* where it is mounted; NULL if that cannot be told */
    const char *type, *source;
    const char *below; /* the rest of the path, with links resolved: "" at the mount point */

    /* What the automounter has yet to mount for this path to lead anywhere, or NULL. */
    const char *awaited_mount;
};

/* May hang on a mount that does. Mounts nothing that looking the path up would not. */
struct pg_file_system pg_file_system_of(struct pg_pool *pool, const char *path);

/* "/srv (nfs4, from files:/export)" */
const char *pg_file_system_text(struct pg_pool *pool, const struct pg_file_system *system);

/* Is the path itself in the automounter's own file system? Mounts nothing. */
bool pg_file_system_is_automount(const char *path);

#endif
