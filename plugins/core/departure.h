/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a pilot left the queue, as Slurm shows it. The queue worker tells the plugin. */
#ifndef PG_CORE_DEPARTURE_H
#define PG_CORE_DEPARTURE_H

#include "base/members.h"
#include "core/journal_entry.h"

struct pg_departure {
    uint32_t job_id, user_id;
    const char *array_task; /* such as "12_3", or NULL */
    const char *tag;        /* as it was first seen */
    const char *state;      /* Slurm's, such as COMPLETED or NODE_FAIL */
    const char *node;       /* its first, or NULL if it had none */
    bool was_launched;      /* it has a verdict */
    bool prolog_failed;
    bool was_idle; /* its tag has that reason */
    time_t submitted_at, started_at, ended_at;
    uint32_t run_time_s; /* less the time for which it was suspended */
};
extern const struct pg_member pg_departure_members[];

/* False if it has no tag. */
bool pg_departure_describe(struct pg_pool *pool, const struct pg_departure *departure, time_t now,
                           struct pg_journal_entry *entry);

#endif
