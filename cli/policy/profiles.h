/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the configuration's profiles tell `policy lint` and `policy test`. */
#ifndef PG_CLI_POLICY_PROFILES_H
#define PG_CLI_POLICY_PROFILES_H

#include "core/config.h"
#include "core/policy.h"

/* With no configuration file, none of these finds or changes anything. */

/* Adds a finding for each profile that the linter's reply names and the configuration lacks. */
void pg_policy_lint_profiles(struct pg_pool *pool, const struct pg_config *config, pg_pairs reply,
                             pg_findings *findings);

/* The same for the profiles in a case's values. */
pg_findings pg_policy_case_profiles(struct pg_pool *pool, const struct pg_config *config,
                                    pg_pairs values);

/* Gives a case's call the profile and the captures of its job, where it does not state them. */
void pg_policy_match_case(struct pg_pool *pool, const struct pg_config *config, pg_pairs values,
                          struct pg_policy_call *call);

#endif
