/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one way to keep a fault that repeats from flooding a log. */
#ifndef PG_OS_THROTTLE_H
#define PG_OS_THROTTLE_H

#include "os/clock.h"

/* Starts as {0}. */
struct pg_throttle {
    _Atomic pg_deadline closed_until;
};

/* True once in each period, whichever threads ask. */
bool pg_throttle_allows(struct pg_throttle *throttle, pg_millis period);

#endif
