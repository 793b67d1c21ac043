/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whose calls are skipped, and how much of the time runaways can take. */

#include "supervisor/breaker.h"
#include "unit.h"

#define MS INT64_C(1000000)
#define RETRY_NS (PG_BREAKER_RETRY_MS * MS)
#define GOOD 1000
#define TIMEOUT_MS 5000

static bool run_away(struct pg_breaker *breaker, uint64_t source, int times, pg_deadline now)
{
    bool has_tripped = false;
    while (times--)
        has_tripped = pg_breaker_note_runaway(breaker, source, now);
    return has_tripped;
}

TEST(three_runaways_skip_their_source_until_a_try_is_answered)
{
    struct pg_breaker breaker = {0};
    assert_false(run_away(&breaker, 1, 2, 0));
    assert_false(pg_breaker_skips_any(&breaker, 0));
    pg_breaker_note_answer(&breaker, GOOD, 0);
    assert_true(run_away(&breaker, 1, 1, 0));
    assert_true(pg_breaker_skips(&breaker, 1, RETRY_NS - 1));
    assert_false(pg_breaker_skips(&breaker, GOOD, 0));
    assert_true(pg_breaker_skips_any(&breaker, 0));

    assert_false(pg_breaker_skips(&breaker, 1, RETRY_NS));
    assert_false(run_away(&breaker, 1, 1, RETRY_NS));
    assert_true(pg_breaker_skips(&breaker, 1, RETRY_NS));
    pg_breaker_note_answer(&breaker, 1, 0);
    assert_false(run_away(&breaker, 1, 2, RETRY_NS));
    assert_false(pg_breaker_skips_any(&breaker, RETRY_NS));
}

TEST(a_full_table_forgets_the_longest_silent)
{
    struct pg_breaker breaker = {0};
    for (uint64_t source = 1; source <= PG_COUNT(breaker.sources) + 1; source++)
        run_away(&breaker, source, 3, (pg_deadline)source);
    assert_false(pg_breaker_skips(&breaker, 1, 100));
    assert_true(pg_breaker_skips(&breaker, 2, 100));
}

struct outage {
    pg_millis lost;
    unsigned full_tries, good_turned_away;
};

/* Each source in turn makes a call that hangs, as fast as it is let. */
static struct outage hang(uint64_t sources, pg_millis timeout, pg_millis length)
{
    struct pg_breaker breaker = {0};
    struct outage outage = {0};
    for (pg_deadline now = 0, call = 0; now < length * MS; now += MS, call++) {
        uint64_t source = GOOD + 1 + (uint64_t)call % sources;
        outage.good_turned_away += !pg_breaker_allowance(&breaker, GOOD, timeout, now);
        pg_millis allowed = pg_breaker_allowance(&breaker, source, timeout, now);
        if (!allowed || pg_breaker_skips(&breaker, source, now))
            continue;
        now += allowed * MS;
        outage.lost += allowed;
        outage.full_tries += allowed == timeout;
        pg_breaker_note_loss(&breaker, allowed, now);
        pg_breaker_note_runaway(&breaker, source, now);
    }
    return outage;
}

TEST(runaways_take_at_most_a_fifth_of_the_time_and_still_get_a_full_try_now_and_then)
{
    static const uint64_t sources[] = {1, 16, 1000};
    static const pg_millis timeouts[] = {100, TIMEOUT_MS};
    for (size_t i = 0; i < PG_COUNT(sources) * PG_COUNT(timeouts); i++) {
        struct outage outage = hang(sources[i / 2], timeouts[i % 2], 10 * PG_MINUTE);
        assert_between(outage.lost, 1, 2 * PG_MINUTE);
        assert_true(outage.full_tries >= 10);
    }
}

TEST(a_few_sources_that_hang_never_turn_another_away)
{
    assert_int_equal(hang(3, TIMEOUT_MS, 10 * PG_MINUTE).good_turned_away, 0);
}

TEST(after_one_long_runaway_every_source_has_half_a_second_and_later_the_whole_timeout)
{
    struct pg_breaker breaker = {0};
    pg_breaker_note_loss(&breaker, TIMEOUT_MS, 0);
    run_away(&breaker, 1, 1, 0);
    assert_int_equal(pg_breaker_allowance(&breaker, 1, TIMEOUT_MS, 0), 500);
    assert_int_equal(pg_breaker_allowance(&breaker, GOOD, TIMEOUT_MS, 0), 500);
    assert_int_equal(pg_breaker_allowance(&breaker, 1, TIMEOUT_MS, MS * 9 * TIMEOUT_MS),
                     TIMEOUT_MS);
}

TEST(a_short_deadline_fits_calls_that_are_usually_slow_but_not_one_that_filled_a_cache)
{
    struct pg_breaker breaker = {0};
    pg_breaker_note_loss(&breaker, TIMEOUT_MS, 0);
    pg_breaker_note_answer(&breaker, GOOD, 1500);
    pg_breaker_note_answer(&breaker, GOOD, 1);
    assert_int_equal(pg_breaker_allowance(&breaker, GOOD, TIMEOUT_MS, 0), 500);
    pg_breaker_note_answer(&breaker, GOOD, 600);
    assert_int_equal(pg_breaker_allowance(&breaker, GOOD, TIMEOUT_MS, 0), 900);
}

TEST(a_hundred_hooks_that_wait_side_by_side_count_once)
{
    struct pg_breaker breaker = {0};
    for (int i = 0; i < 100; i++)
        pg_breaker_note_wait(&breaker, 0, 500 * MS);
    assert_int_equal(pg_breaker_spare_time(&breaker, GOOD, 500 * MS), 250);
}

RUN(CASE(a_short_deadline_fits_calls_that_are_usually_slow_but_not_one_that_filled_a_cache),
    CASE(a_hundred_hooks_that_wait_side_by_side_count_once),
    CASE(three_runaways_skip_their_source_until_a_try_is_answered),
    CASE(a_full_table_forgets_the_longest_silent),
    CASE(runaways_take_at_most_a_fifth_of_the_time_and_still_get_a_full_try_now_and_then),
    CASE(a_few_sources_that_hang_never_turn_another_away),
    CASE(after_one_long_runaway_every_source_has_half_a_second_and_later_the_whole_timeout))
