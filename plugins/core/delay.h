/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Putting off a submission whose source keeps failing, and saying so in its tag. */
#ifndef PG_CORE_DELAY_H
#define PG_CORE_DELAY_H

#include "core/backoff.h"
#include "core/decide.h"

/* Moves the begin time, unless the job's own is later. In observe mode, the edit is withheld. */
void pg_delay_for_backoff(struct pg_pool *pool, const struct pg_request *request,
                          const struct pg_wait *wait, struct pg_decision *decision);

/*
 * After that: tags the nodes to avoid, and holds the job back while the avoid worker excludes them.
 * The hook cannot do that itself, since it cannot tell whether Slurm would still accept the job.
 * False if there is nothing to avoid.
 */
bool pg_delay_for_avoidance(struct pg_pool *pool, const struct pg_request *request,
                            const struct pg_wait *wait, struct pg_decision *decision);

/* A job's excluded nodes without the `avoided` ones at their end; NULL if those are not there. */
const char *pg_own_excluded_nodes(struct pg_pool *pool, const char *excluded, const char *avoided);

#endif
