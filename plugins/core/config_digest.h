/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the controller learns that a node judged a launch by other settings than its own. */
#ifndef PG_CORE_CONFIG_DIGEST_H
#define PG_CORE_CONFIG_DIGEST_H

#include "core/config.h"

/* The controller obeys an edit within two seconds, and a node at once. Then they are compared. */
#define PG_CONFIG_SETTLING_S 3

/* What one side has for one pilot. */
struct pg_launch_settings {
    const struct pg_config *config;
    const struct pg_profile *profile; /* NULL if the configuration lacks it */
    bool has_no_file;                 /* a node that relies on what jobs carry */
    uint64_t policy_hash;             /* 0 unless a policy has pilot_launch */
};

/*
 * A hash, under its name, of each setting that nodes use and that is not the built-in value. Of the
 * global keys only ClaimDir counts: a node may need its own LaunchTimeout, for example.
 */
const char *pg_config_digest(struct pg_pool *pool, const struct pg_launch_settings *settings);

/* Adds a config-differs finding if the node's digest does not fit the controller's settings. */
void pg_config_digest_compare(struct pg_pool *pool, const struct pg_launch_settings *own,
                              const char *node, const char *digest, pg_findings *findings);

#endif
