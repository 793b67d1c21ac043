/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whose calls are skipped after which runaways. */

#include "policy/breaker.h"
#include "unit.h"

#define RETRY_NS (PG_BREAKER_RETRY_MS * 1000000)
#define GOOD 1000000

static enum pg_breaker_scope run_away(struct pg_breaker *breaker, uint64_t source, int times,
                                      pg_deadline now)
{
    enum pg_breaker_scope tripped = PG_BREAKER_NOBODY;
    while (times--)
        tripped = pg_breaker_note_runaway(breaker, source, now);
    return tripped;
}

TEST(three_runaways_skip_their_source_until_a_try_is_answered)
{
    struct pg_breaker breaker = {0};
    run_away(&breaker, 1, 2, 0);
    assert_false(pg_breaker_skips_any(&breaker, 0));
    pg_breaker_note_answer(&breaker, GOOD);
    assert_int_equal(run_away(&breaker, 1, 1, 0), PG_BREAKER_SOURCE);
    assert_int_equal(pg_breaker_skips(&breaker, 1, RETRY_NS - 1), PG_BREAKER_SOURCE);
    assert_int_equal(pg_breaker_skips(&breaker, GOOD, 0), PG_BREAKER_NOBODY);
    assert_true(pg_breaker_skips_any(&breaker, 0));

    assert_int_equal(pg_breaker_skips(&breaker, 1, RETRY_NS), PG_BREAKER_NOBODY);
    assert_int_equal(run_away(&breaker, 1, 1, RETRY_NS), PG_BREAKER_NOBODY);
    assert_int_equal(pg_breaker_skips(&breaker, 1, RETRY_NS), PG_BREAKER_SOURCE);
    pg_breaker_note_answer(&breaker, 1);
    run_away(&breaker, 1, 2, RETRY_NS);
    assert_false(pg_breaker_skips_any(&breaker, RETRY_NS));
}

TEST(two_sources_never_skip_a_third)
{
    struct pg_breaker breaker = {0};
    run_away(&breaker, 1, 100, 0);
    run_away(&breaker, 2, 100, 0);
    assert_int_equal(pg_breaker_skips(&breaker, GOOD, 0), PG_BREAKER_NOBODY);
}

TEST(a_policy_that_runs_away_for_ever_new_sources_is_tried_once_a_period)
{
    struct pg_breaker breaker = {0};
    int tries = 0;
    for (pg_deadline now = 0; now < 100 * RETRY_NS; now += RETRY_NS / 10) {
        if (pg_breaker_skips(&breaker, (uint64_t)now, now) == PG_BREAKER_NOBODY) {
            pg_breaker_note_runaway(&breaker, (uint64_t)now, now);
            tries++;
        }
    }
    assert_between(tries, 100, 100 + PG_BREAKER_ALL_RUNAWAYS);
    assert_int_equal(breaker.source_count, PG_COUNT(breaker.sources));
}

TEST(bad_sources_cannot_take_every_try_from_a_good_one)
{
    struct pg_breaker breaker = {0};
    run_away(&breaker, 1, 3, 0);
    run_away(&breaker, 2, 3, 0);
    assert_int_equal(run_away(&breaker, 3, 3, 0), PG_BREAKER_ALL);
    assert_int_equal(pg_breaker_skips(&breaker, GOOD, 0), PG_BREAKER_ALL);

    run_away(&breaker, 1, 1, RETRY_NS);
    assert_int_equal(pg_breaker_skips(&breaker, 2, RETRY_NS), PG_BREAKER_ALL);
    assert_int_equal(pg_breaker_skips(&breaker, GOOD, RETRY_NS), PG_BREAKER_NOBODY);
    pg_breaker_note_answer(&breaker, GOOD);
    assert_int_equal(pg_breaker_skips(&breaker, 2, RETRY_NS), PG_BREAKER_NOBODY);
    assert_int_equal(pg_breaker_skips(&breaker, 1, RETRY_NS), PG_BREAKER_SOURCE);
}

TEST(a_full_table_forgets_the_source_that_ran_away_longest_ago)
{
    struct pg_breaker breaker = {0};
    for (uint64_t source = 1; source <= PG_COUNT(breaker.sources) + 1; source++) {
        run_away(&breaker, source, 3, (pg_deadline)source);
        pg_breaker_note_answer(&breaker, GOOD);
    }
    assert_int_equal(pg_breaker_skips(&breaker, 1, 100), PG_BREAKER_NOBODY);
    assert_int_equal(pg_breaker_skips(&breaker, 2, 100), PG_BREAKER_SOURCE);
}

RUN(CASE(three_runaways_skip_their_source_until_a_try_is_answered),
    CASE(two_sources_never_skip_a_third),
    CASE(a_policy_that_runs_away_for_ever_new_sources_is_tried_once_a_period),
    CASE(bad_sources_cannot_take_every_try_from_a_good_one),
    CASE(a_full_table_forgets_the_source_that_ran_away_longest_ago))
