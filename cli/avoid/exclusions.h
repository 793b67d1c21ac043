/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Adding a pilot's avoided nodes to those that it excludes, and taking them off again. */
#ifndef PG_CLI_AVOID_EXCLUSIONS_H
#define PG_CLI_AVOID_EXCLUSIONS_H

#include <stdint.h>

#include "base/error.h"
#include "base/units.h"

/*
 * Brings the user's waiting pilots into line with their tags. Sets `next_end` to when the first
 * exclusion that remains must be lifted, or 0. After a failure, call it again.
 */
bool pg_exclusions_update(struct pg_pool *pool, uint32_t user_id, pg_unix_time *next_end,
                          struct pg_error *error);

#endif
