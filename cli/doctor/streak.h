/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Streaks: one source's pilots failing again and again on one node, while they start on another. */
#ifndef PG_CLI_DOCTOR_STREAK_H
#define PG_CLI_DOCTOR_STREAK_H

#include <stdint.h>

#include "base/error.h"
#include "base/list.h"
#include "base/units.h"

/* A shorter one counts only where AvoidNodes keeps it from growing, and is never interleaved. */
#define PG_SHORTEST_STREAK 3

struct pg_streak {
    const char *node, *profile;
    uint32_t failures;
    /* Of the last failure. */
    const char *reason;
    uint32_t job_id;
    pg_unix_time time;
    /* It failed again after that start elsewhere, so the source was not simply repaired. */
    bool interleaved;
};
typedef PG_LIST(struct pg_streak) pg_streaks;

/* Those that are unbroken in the journal since a time. No journal is no error. */
bool pg_streaks_load(struct pg_pool *pool, const char *data_dir, pg_unix_time since,
                     pg_streaks *streaks, struct pg_error *error);

#endif
