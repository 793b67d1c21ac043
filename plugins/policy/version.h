/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a plugin and a policy worker of different builds can work together. */
#ifndef PG_POLICY_VERSION_H
#define PG_POLICY_VERSION_H

#include "base/list.h"

/* The protocol's versions that one side speaks. Two sides use the newest that both do. */
struct pg_policy_versions {
    long long oldest, newest;
};

/* Adds this build's versions to a message, and reads the other side's from one. */
void pg_policy_versions_add(struct pg_pool *pool, pg_pairs *message);
struct pg_policy_versions pg_policy_versions_read(pg_pairs message);

struct pg_policy_versions pg_policy_versions_own(void);
bool pg_policy_versions_overlap(struct pg_policy_versions one, struct pg_policy_versions other);

/* One line that names both versions, what follows from them, and the remedy. */
const char *pg_policy_versions_mismatch(struct pg_pool *pool, struct pg_policy_versions plugin,
                                        struct pg_policy_versions worker);

#endif
