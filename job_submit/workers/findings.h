/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a look tells the plugin of the queue: who has left it and how, and how many remain. */
#ifndef PG_JOB_SUBMIT_WORKERS_FINDINGS_H
#define PG_JOB_SUBMIT_WORKERS_FINDINGS_H

#include "core/pilot_counts.h"
#include "job_submit/workers/pilots.h"
#include "slurm/client/nodes.h"

/* The table as it was a moment ago: all that it counts as submitted is in the queue by now. */
struct pg_settled_counts {
    uint64_t next_submission;
    PG_LIST(struct pg_pilot_count) counts;
};

/* Sends one key, with any others. */
void pg_say_to_plugin(struct pg_pool *pool, const char *key, const char *value, pg_pairs more);

/* Only the node's reason tells a Prolog's failure from a cancel. Does one of these need that? */
bool pg_departures_need_nodes(pg_watched_pilots pilots);

/*
 * Marks each that it reports. Returns true if the table may be about to change for one of them, so
 * that no pilot should be let go on it yet.
 */
bool pg_departures_report(struct pg_pool *pool, pg_watched_pilots pilots, pg_nodes nodes,
                          time_t now);

void pg_counts_report(struct pg_pool *pool, uint32_t user_id, pg_watched_pilots pilots,
                      const struct pg_settled_counts *settled);

#endif
