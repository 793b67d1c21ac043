/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * ClaimDir: who writes there, and the mark that tells it from another folder at the same path.
 * Any of these may hang on a dead mount.
 */
#ifndef PG_CHECKS_CLAIM_CLAIM_DIR_H
#define PG_CHECKS_CLAIM_CLAIM_DIR_H

#include "core/config.h"
#include "os/accounts.h"

/*
 * From here on root touches files as ClaimUser, and stays root for all else, such as asking Slurm.
 * `before` is for pg_claim_dir_leave. Does nothing without ClaimUser, or without root.
 */
bool pg_claim_dir_enter(struct pg_pool *pool, const struct pg_config *config,
                        struct pg_user *before, struct pg_error *error);
void pg_claim_dir_leave(const struct pg_user *before);

/* Between those two: the folder's id, which is the same on every node; NULL if it has no mark. */
const char *pg_claim_dir_id(struct pg_pool *pool, const char *folder, struct pg_error *error);

/* Makes the folder if need be, and marks it unless it is marked. */
bool pg_claim_dir_init(struct pg_pool *pool, const struct pg_config *config,
                       struct pg_error *error);

/*
 * Returns the id if the folder is marked, is closed to other users and, when root or its owner
 * asks, takes a hard link. Otherwise NULL.
 */
const char *pg_claim_dir_inspect(struct pg_pool *pool, const struct pg_config *config,
                                 struct pg_error *error);

#endif
