/* SPDX-License-Identifier: GPL-2.0-or-later */
/* TokenMinLife, for any kind of credential that has not expired yet. */
#ifndef PG_CHECKS_TOKEN_LIFE_H
#define PG_CHECKS_TOKEN_LIFE_H

#include <time.h>

#include "core/config_types.h"

struct pg_life {
    const char *what; /* "the token in FILE" */
    pg_millis left;
    time_t now, end_time; /* the latter is the job's; 0 if it has none */
};

/* Adds an error for less than TokenMinLife, or a warning if it ends before the job's time limit. */
void pg_life_judge(struct pg_pool *pool, const struct pg_profile *profile,
                   const struct pg_life *life, enum pg_reason_id reason, pg_findings *findings);

#endif
