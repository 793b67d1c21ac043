/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Users and groups. Every look-up may wait for a name service, so none is made in a hook. */
#ifndef PG_OS_ACCOUNTS_H
#define PG_OS_ACCOUNTS_H

#include <sys/types.h>

#include "base/error.h"
#include "base/list.h"

struct pg_user {
    uid_t uid;
    gid_t gid;
    pg_ids groups;
    const char *name, *home; /* NULL if not known */
};

/* By name or by number, with all of the user's groups. */
bool pg_user_find(struct pg_pool *pool, const char *name, struct pg_user *user,
                  struct pg_error *error);

/* Fills in the name and the home of user->uid, if it has any. */
void pg_user_look_up(struct pg_pool *pool, struct pg_user *user);

/* By name or by number. */
bool pg_group_find(struct pg_pool *pool, const char *name, gid_t *gid);

/* Drops privilege for good. Does nothing in a process that is not root's. */
bool pg_user_become(struct pg_pool *pool, const struct pg_user *user, struct pg_error *error);

/* Each adds the id of a name or a number, and a group its listed members too. False if unknown. */
bool pg_user_add_id(struct pg_pool *pool, const char *name, pg_ids *users);
bool pg_group_add_ids(struct pg_pool *pool, const char *name, pg_ids *groups, pg_ids *members);

#endif
