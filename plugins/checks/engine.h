/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The launch engine: every check of one pilot, in order and under one deadline. */
#ifndef PG_CHECKS_ENGINE_H
#define PG_CHECKS_ENGINE_H

#include "checks/check.h"
#include "core/policy.h"
#include "core/tag.h"

/*
 * `launch` comes without its lists, which are filled from the profile and the tag. `policy` may be
 * NULL. Forks, so the caller must have no other thread.
 */
struct pg_launch_result pg_launch_run(struct pg_pool *pool, struct pg_launch launch,
                                      const struct pg_tag *tag, struct pg_policy *policy);

/* Will pg_launch_run use the user's name or home? Finding them may take a name service. */
bool pg_launch_needs_account(struct pg_pool *pool, const struct pg_launch *launch);

/* Could Slurm open the job's standard files? If not, it fails the job before any check can run. */
pg_findings pg_launch_check_output(struct pg_pool *pool, const struct pg_launch *launch);

#endif
