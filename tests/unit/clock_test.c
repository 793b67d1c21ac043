/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Waiting for a deadline. */

#include "os/clock.h"
#include "unit.h"

TEST(a_waiter_looks_once_more_after_the_pause_that_reaches_its_deadline)
{
    /* A busy machine may let a short deadline pass before the first pause. */
    bool has_paused = false;
    for (pg_millis time = 1; !has_paused; time *= 2) {
        assert_true(time < 4 * PG_SECOND);
        pg_deadline deadline = pg_deadline_in(time);
        has_paused = pg_deadline_pause(deadline, PG_MINUTE);
        assert_int_equal(pg_deadline_left_ms(deadline), 0);
        assert_false(pg_deadline_pause(deadline, PG_MINUTE));
    }
}

RUN(CASE(a_waiter_looks_once_more_after_the_pause_that_reaches_its_deadline))
