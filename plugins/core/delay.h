/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Putting off a submission whose source keeps failing, and saying so in its tag. It is accepted and
 * not rejected, since a pending pilot keeps its dispatcher quiet.
 */
#ifndef PG_CORE_DELAY_H
#define PG_CORE_DELAY_H

#include "core/backoff.h"
#include "core/decide.h"

/* Moves the begin time, unless the job's own is later. In observe mode, the edit is withheld. */
void pg_delay_for_backoff(struct pg_pool *pool, const struct pg_request *request,
                          const struct pg_wait *wait, struct pg_decision *decision);

/*
 * After that: holds the job for a moment, while the queue worker excludes its source's bad nodes.
 * The hook cannot do that itself, since it cannot tell whether Slurm would still accept the job.
 */
void pg_delay_for_avoidance(struct pg_pool *pool, const struct pg_request *request,
                            struct pg_decision *decision);

/* In place of those two. */
void pg_delay_for_pause(struct pg_pool *pool, const struct pg_request *request,
                        const struct pg_pause *pause, struct pg_decision *decision);

/* The begin time that a wait gets at once. The worker renews it, so that no wait outlasts us. */
time_t pg_delay_hold_until(uint32_t hold_s, time_t end, time_t now);

/* Such as "paused by root until resumed: new token on Monday". */
const char *pg_delay_describe_pause(struct pg_pool *pool, const struct pg_pause *pause, time_t now);

#endif
