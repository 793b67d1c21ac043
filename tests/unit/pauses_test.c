/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which sources a pause covers, and for how long. */

#include <stdio.h>

#include "core/pauses.h"
#include "unit.h"

#define NOW 1700000000

static struct pg_pauses pauses;

static struct pg_pause pause_of(uint32_t user_id, const char *captures, time_t until)
{
    struct pg_pause pause = {"gateway", user_id, .until = until};
    snprintf(pause.captures, sizeof pause.captures, "%s", captures);
    return pause;
}

static bool add(struct pg_pause pause)
{
    return pg_pauses_add(&pauses, &pause, NOW);
}

static const struct pg_pause *find(time_t now)
{
    return pg_pauses_find(pauses.items, pauses.count, "gateway", 1000, "site=A,queue=long,", now);
}

TEST(a_pause_covers_the_sources_that_have_all_that_it_names)
{
    struct pg_pause pause = pause_of(1000, "queue=long,site=A,", 0);
    assert_true(pg_pause_covers(&pause, "gateway", 1000, "site=A,vo=x,queue=long,", NOW));
    assert_false(pg_pause_covers(&pause, "gateway", 1000, "site=A,", NOW));
    assert_false(pg_pause_covers(&pause, "gateway", 1000, "site=AB,queue=long,", NOW));
    assert_false(pg_pause_covers(&pause, "gateway", 1000, "website=A,queue=long,", NOW));
    assert_false(pg_pause_covers(&pause, "gateway", 1001, "site=A,queue=long,", NOW));
    assert_false(pg_pause_covers(&pause, "other", 1000, "site=A,queue=long,", NOW));
    pause = pause_of(PG_ANY_USER, "", 0);
    assert_true(pg_pause_covers(&pause, "gateway", 1001, "", NOW));
}

TEST(a_comma_in_a_capture_cannot_pass_for_another_capture)
{
    struct pg_pause pause = pause_of(PG_ANY_USER, "site=A,", 0);
    pg_pairs captures = {0};
    pg_pairs_add(pool, &captures, "queue", "x,site=A");
    assert_false(pg_pause_covers(&pause, "gateway", 1000, pg_pause_captures(pool, captures), NOW));
}

TEST(the_pause_that_ends_last_is_found_unless_it_is_idle_or_over)
{
    pauses.count = 0;
    add(pause_of(1000, "", NOW + 10));
    add(pause_of(PG_ANY_USER, "", 0));
    add(pause_of(1000, "site=A,", NOW + 20));
    assert_int_equal(find(NOW)->until, 0);
    pauses.items[1].is_idle = true;
    assert_int_equal(find(NOW)->until, NOW + 20);
    assert_null(find(NOW + 20));
}

TEST(a_pause_of_the_same_sources_is_replaced_even_in_a_full_table)
{
    pauses.count = 0;
    for (uint32_t user = 0; user < PG_MOST_PAUSES; user++)
        assert_true(add(pause_of(1000 + user, "site=A,queue=long,", 0)));
    assert_false(add(pause_of(1, "", 0)));
    assert_true(add(pause_of(1000, "queue=long,site=A,", NOW + 5)));
    assert_int_equal(find(NOW)->until, NOW + 5);
    struct pg_pause later = pause_of(1, "", 0);
    assert_true(pg_pauses_add(&pauses, &later, NOW + 5));
}

TEST(resuming_ends_narrower_pauses_and_leaves_wider_ones)
{
    pauses.count = 0;
    add(pause_of(1000, "site=A,", 0));
    add(pause_of(PG_ANY_USER, "site=A,", 0));
    struct pg_pause scope = pause_of(1000, "", 0);
    pg_pauses_remove(&pauses, &scope, NOW);
    assert_int_equal(pauses.count, 1);
    assert_int_equal(pauses.items->user_id, PG_ANY_USER);
}

RUN(CASE(a_pause_covers_the_sources_that_have_all_that_it_names),
    CASE(a_comma_in_a_capture_cannot_pass_for_another_capture),
    CASE(the_pause_that_ends_last_is_found_unless_it_is_idle_or_over),
    CASE(a_pause_of_the_same_sources_is_replaced_even_in_a_full_table),
    CASE(resuming_ends_narrower_pauses_and_leaves_wider_ones))
