/* SPDX-License-Identifier: GPL-2.0-or-later */
/* From a profile's templates to the paths and values of one launch. */
#ifndef PG_CHECKS_EXPAND_H
#define PG_CHECKS_EXPAND_H

#include "checks/check.h"
#include "core/tag.h"

/*
 * Fills the launch's lists and its job's environment. A value that cannot be built for this job is
 * a finding, and the variables of SetEnv go into the outcome's environment.
 */
void pg_launch_expand(struct pg_pool *pool, struct pg_launch *launch, const struct pg_tag *tag,
                      struct pg_launch_result *outcome);

#endif
