/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of sources as it is stored. */

#include <string.h>

#include "core/backoff_codec.h"
#include "unit.h"

#define NOW 1700000000

static pg_pairs pairs_of(const char *text)
{
    pg_strings items = pg_split(pool, text, '|');
    pg_pairs pairs = {0};
    PG_EACH (item, items) {
        size_t length = strcspn(*item, "=");
        pg_pairs_add(pool, &pairs, pg_copy_bytes(pool, *item, length),
                     pg_after(*item + length, "="));
    }
    return pairs;
}

static void assert_holds_all(const struct pg_backoff_lists *lists, pg_pairs stored)
{
    pg_pairs written = {0};
    pg_backoff_encode(pool, &written, lists);
    PG_EACH (pair, stored)
        if (pair->value && !pg_equal(pg_pairs_get(written, pair->key), pair->value))
            fail_msg("%s was lost", pair->key);
}

#define VERSION_1_SOURCE                                                                           \
    "source.id=1|source.user_id=2|source.failures=3|source.delay=30|source.observe=1|"             \
    "source.forget_at=1700003630|source.failed_at=5|source.failed_job=6|source.succeeded_at=7|"    \
    "source.proving=20|source.profile=p|source.captures=c|source.reason=r|source.node=n|"          \
    "source.trial=8 9 1700000010|source.failed_node=11|source.suspect_node=12|"

/* Most keys are made from the names of C members, so a rename could change one unnoticed. */
TEST(every_stored_key_is_read_and_written_again)
{
    pg_pairs stored = pairs_of(
        "table_version=9|" VERSION_1_SOURCE
        "source.is_probing=1|source.hold_s=600|source.avoids_until=13|source.failed_in=8|"
        "source.streak=14|source.streak_nodes=15|source.streak_number=16|source.last_failure_at=17|"
        "source.flaky_until=18|source.drained_node=19|source.prolog_failures=1|"
        "source.was_refused=1|source|"
        "node.source=1|node.strikes=2|node.until=3|node.forget_at=4|node.streak_number=5|"
        "node.has_refused=1|node.name=c1|node|"
        "pause.profile=p|pause.user_id=4294967295|pause.captures=site=A,|pause.by=root|"
        "pause.reason=why|pause.is_automatic=1|pause.since=1|pause.until=2|pause.hold_s=3|"
        "pause.is_idle=1|pause|"
        "count.source=1|count.user_id=2|count.submitted=5|count.offset=-3|count");
    struct pg_backoff_lists lists = pg_backoff_decode(pool, stored);
    assert_holds_all(&lists, stored);
}

TEST(a_source_of_version_1_opens_whole_with_the_nodes_that_it_avoided)
{
    struct pg_backoff *table = PG_NEW(pool, struct pg_backoff);
    struct pg_backoff_lists lists = pg_backoff_decode(
        pool, pairs_of("format=pilotguard-status 1|counter=5 dropped|" VERSION_1_SOURCE
                       "source.avoided=1700000600 c2|source.avoided=1700000100 c1|source"));
    pg_backoff_put_back(table, &lists, NOW);
    pg_backoff_put_back(table, &lists, NOW);
    lists = pg_backoff_list(pool, table, NOW);
    assert_holds_all(&lists, pairs_of(VERSION_1_SOURCE "source.avoids_until=1700000600"));
    assert_int_equal(lists.nodes.count, 2);
    assert_string_equal(lists.nodes.items[0].name, "c2");
    assert_int_equal(lists.nodes.items[0].until, NOW + 600);
    assert_int_equal(lists.nodes.items[1].source, 1);
}

TEST(a_later_releases_items_and_keys_without_values_are_passed_over)
{
    struct pg_backoff_lists lists = pg_backoff_decode(
        pool, pairs_of("rack.user_id=7|rack|source.id=1|source.trial|source.colour=red|source"));
    assert_int_equal(lists.sources.count, 1);
    assert_int_equal(lists.sources.items->id, 1);
    assert_int_equal(lists.sources.items->user_id, 0);
}

RUN(CASE(every_stored_key_is_read_and_written_again),
    CASE(a_source_of_version_1_opens_whole_with_the_nodes_that_it_avoided),
    CASE(a_later_releases_items_and_keys_without_values_are_passed_over))
