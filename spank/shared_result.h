/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Memory that slurmstepd shares with the tasks of one step. The first task on the node judges the
 * launch and posts the result; the other tasks wait for it, and slurmstepd reads it at the end.
 */
#ifndef PG_SPANK_SHARED_RESULT_H
#define PG_SPANK_SHARED_RESULT_H

#include "base/list.h"
#include "os/clock.h"

struct pg_shared_result;

/* Before the tasks are forked. NULL without memory. */
struct pg_shared_result *pg_shared_result_create(void);

/* The first task says how long the others should wait for it. */
void pg_shared_result_expect_within(struct pg_shared_result *shared, pg_millis duration);

/* Posts once. False if the message is too large. */
bool pg_shared_result_post(struct pg_pool *pool, struct pg_shared_result *shared, pg_pairs message);

/* False if nothing was posted in the time promised. */
bool pg_shared_result_await(struct pg_shared_result *shared);

/* Empty if nothing was posted. */
pg_pairs pg_shared_result_read(struct pg_pool *pool, struct pg_shared_result *shared);

#endif
