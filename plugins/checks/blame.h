/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Which findings may blame the node. A blamed node can be drained, so no user may bring that about
 * at will: the site must have declared what was checked, and the job must have had no say in it.
 * An account that the profile names in MatchUser is the site's dispatcher, and has some say.
 */
#ifndef PG_CHECKS_BLAME_H
#define PG_CHECKS_BLAME_H

#include "checks/check.h"

/* Does this template of the launch's profile name what the site chose, whatever the job says? */
bool pg_blame_declares(struct pg_pool *pool, const struct pg_launch *launch, const char *template);

/* Is this very string, and not merely an equal one, among the launch's `declared`? */
bool pg_blame_is_declared(const struct pg_launch *launch, const char *value);

/* Sets blames_node in the findings of one check. */
void pg_blame_findings(const struct pg_launch *launch, bool is_declared, pg_findings *findings);

#endif
