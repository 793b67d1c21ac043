/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How much more this process's user can write to a place. */
#ifndef PG_CHECKS_ROOM_H
#define PG_CHECKS_ROOM_H

#include <stdint.h>
#include <sys/quota.h>
#include <sys/stat.h>
#include <time.h>

#include "base/pool.h"

struct pg_room_limit {
    uint64_t left;     /* UINT64_MAX if nothing limits it */
    const char *cause; /* "its file system", or a quota */
    bool is_quota;     /* which its owner can fill, however healthy the node is */
};

struct pg_room {
    struct pg_room_limit bytes, files;
    bool is_read_only;
    bool is_local; /* no other node writes there */
};

/* `status` is the path's own. Writes nothing, and may hang. Returns 0 or an errno. */
int pg_room_measure(struct pg_pool *pool, const char *path, const struct stat *status,
                    struct pg_room *room);

/* Lowers the room to what a quota leaves. A soft limit counts once its grace has run out. */
void pg_room_apply_quota(struct pg_room *room, const struct dqblk *quota, const char *cause,
                         time_t now);

#endif
