/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Memory that slurmstepd shares with the tasks of one step. The first task on the node judges the
 * launch and posts the result; the other tasks wait for it, and slurmstepd reads it at the end.
 */
#ifndef PG_SPANK_BOARD_H
#define PG_SPANK_BOARD_H

#include "core/list.h"
#include "os/clock.h"

struct pg_board;

/* Before the tasks are forked. NULL without memory. */
struct pg_board *pg_board_create(void);

/* The first task says how long the others should wait for it. */
void pg_board_promise(struct pg_board *board, pg_millis duration);

/* Posts once. False if the message is too large. */
bool pg_board_post(struct pg_pool *pool, struct pg_board *board, pg_pairs message);

/* False if nothing was posted in the time promised. */
bool pg_board_await(struct pg_board *board);

/* Empty if nothing was posted. */
pg_pairs pg_board_read(struct pg_pool *pool, struct pg_board *board);

#endif
