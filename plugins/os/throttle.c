/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/throttle.h"

#include <stdatomic.h>

bool pg_throttle_allows(struct pg_throttle *throttle, pg_millis period)
{
    pg_deadline until = throttle->closed_until;
    return !pg_deadline_left_ms(until) &&
           atomic_compare_exchange_strong(&throttle->closed_until, &until, pg_deadline_in(period));
}
