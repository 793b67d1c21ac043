/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A profile's StateSource: reading a file or a command at launch, and probing any kind. */
#ifndef PG_CHECKS_STATE_STATE_H
#define PG_CHECKS_STATE_STATE_H

#include "checks/check.h"

/*
 * Could a launch on this machine learn a state from the profile's source? Asks Arvados about a
 * container that does not exist. Of a file or a command it tests only the part that is the same
 * for every job, and runs nothing. True for a profile with no State.
 */
bool pg_state_probe(struct pg_pool *pool, const struct pg_profile *profile, pg_deadline deadline,
                    struct pg_error *error);

#endif
