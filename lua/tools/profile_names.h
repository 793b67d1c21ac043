/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the profiles that a policy names, for the caller to look up in its configuration. */
#ifndef PG_LUA_TOOLS_PROFILE_NAMES_H
#define PG_LUA_TOOLS_PROFILE_NAMES_H

/*
 * Each string that a fetched file compares job.profile with, or that pilot_classify returns, goes
 * into the answer as PG_WIRE_LINT_PROFILE, with its place and its use.
 */
void pg_profile_names_report(void);

#endif
