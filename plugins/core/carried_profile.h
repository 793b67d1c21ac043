/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a job carries of its profile, so that a node with no configuration can check it: a pair for
 * LaunchTimeout, and one for each value of a key that is_carried, unless it is the built-in value.
 * A job's owner can alter this for its steps, so it only ever steers what is done as that owner.
 */
#ifndef PG_CORE_CARRIED_PROFILE_H
#define PG_CORE_CARRIED_PROFILE_H

#include "core/config.h"

/*
 * Others can read what is carried. So in place of a credential, and of each value that may be a
 * secret and comes from a private file, stands this pair, with the key's name as its value.
 */
#define PG_CARRIED_WITHHELD "Withheld"

/* Fills in each profile's `carried`, unless that would pass PG_CARRIED_MAX_BYTES. */
void pg_carried_profile_prepare(struct pg_pool *pool, struct pg_config *config);

/* Adds to `unusable` each key that this release does not know, or whose value it does not take. */
struct pg_profile pg_carried_profile_read(struct pg_pool *pool, const char *name, pg_pairs carried,
                                          pg_strings *unusable);

#endif
