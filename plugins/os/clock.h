/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Deadlines, on the monotonic clock. */
#ifndef PG_OS_CLOCK_H
#define PG_OS_CLOCK_H

#include <sys/types.h>

#include "base/units.h"

/* A moment, in nanoseconds. */
typedef int64_t pg_deadline;

#define PG_NEVER INT64_MAX
#define PG_NS_PER_MS 1000000

pg_deadline pg_clock_now_ns(void);

/* Also for another clock, such as a process's time on a processor. */
int64_t pg_clock_read_ns(clockid_t clock);

pg_deadline pg_deadline_in(pg_millis duration);
pg_deadline pg_deadline_sooner(pg_deadline one, pg_deadline other);

/* Rounded up; 0 once the deadline has passed. */
pg_millis pg_deadline_left_ms(pg_deadline deadline);

/*
 * Sleeps for `duration`, but not past the deadline. False only if that had passed before, so that a
 * waiter that overslept looks once more before it gives up.
 */
bool pg_deadline_pause(pg_deadline deadline, pg_millis duration);

/* Waits for poll(2) events on a descriptor. False at the deadline. */
bool pg_deadline_poll(pg_deadline deadline, int fd, short events);

#endif
