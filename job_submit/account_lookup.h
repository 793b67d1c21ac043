/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ids of the users and groups that a configuration names. The name service can hang and cannot
 * be interrupted, so each look-up runs in a thread of its own, which nothing needs to wait for.
 */
#ifndef PG_JOB_SUBMIT_ACCOUNT_LOOKUP_H
#define PG_JOB_SUBMIT_ACCOUNT_LOOKUP_H

#include "core/config.h"

struct pg_account_lookup;

/* Keeps no pointer into `config`. NULL without memory or a thread. */
struct pg_account_lookup *pg_account_lookup_start(const struct pg_config *config);

/* True once it has ended. Only then may it be given to the functions below. */
bool pg_account_lookup_wait(struct pg_account_lookup *lookup, pg_millis longest);

/* At any time; takes NULL. One that has not ended frees itself when it does. */
void pg_account_lookup_destroy(struct pg_account_lookup *lookup);

/*
 * Takes over from `earlier`, which may be NULL, the ids of the accounts in `in_force` that this
 * look-up missed, so that an outage of the name service unguards no pilot. False if the look-up or
 * this call ran out of memory.
 */
bool pg_account_lookup_inherit(struct pg_account_lookup *lookup,
                               const struct pg_account_lookup *earlier,
                               const struct pg_config *in_force);

/* These take NULL for a look-up that knows nothing. Lists are of "user NAME" and "group NAME". */

/* For the next controller, to which they are a look-up that has ended; or NULL without memory. */
void pg_account_lookup_encode(struct pg_pool *pool, pg_pairs *pairs,
                              const struct pg_account_lookup *lookup);
struct pg_account_lookup *pg_account_lookup_restore(pg_pairs pairs);

/* The configuration's accounts that were not asked for. */
pg_strings pg_account_lookup_unasked(struct pg_pool *pool, const struct pg_account_lookup *lookup,
                                     const struct pg_config *config);

/* Fills the profiles' lists of ids. Returns the accounts that the name service did not give. */
pg_strings pg_account_lookup_apply(struct pg_pool *pool, const struct pg_account_lookup *lookup,
                                   struct pg_config *config);

#endif
