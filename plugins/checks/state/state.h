/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A dispatcher's record: only Locked may start. */
#ifndef PG_CHECKS_STATE_STATE_H
#define PG_CHECKS_STATE_STATE_H

#include "checks/check.h"

/*
 * Judges a record: a state word, or JSON with `state` and perhaps `lock_count`. `origin` names it
 * in findings. Adds the facts PG_FACT_STATE, spelt "Locked" if it is that, and PG_FACT_LOCK_COUNT.
 */
void pg_state_judge(struct pg_check *check, const char *origin, const char *record);

/*
 * Could a launch on this machine learn a state from the profile's source? Asks Arvados about a
 * container that does not exist. Of a file or a command it tests only the part that is the same
 * for every job, and runs nothing. True for a profile with no State.
 */
bool pg_state_probe(struct pg_pool *pool, const struct pg_profile *profile, pg_deadline deadline,
                    struct pg_error *error);

#endif
