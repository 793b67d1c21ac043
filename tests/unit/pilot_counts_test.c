/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counts behind MaxPilots. */

#include "core/pilot_counts.h"
#include "unit.h"

TEST(each_task_of_an_array_is_a_pilot)
{
    static const struct {
        const char *tasks;
        int64_t count;
    } arrays[] = {{NULL, 1},      {"", 1},         {"7", 1},     {"0-9", 10}, {"1-9:2,15%4", 6},
                  {"[1-3,5]", 4}, {"1-60%20", 60}, {"1-9:0", 1}, {"9-1", 1},  {"x", 1}};
    for (size_t i = 0; i < PG_COUNT(arrays); i++)
        assert_int_equal(pg_pilot_count_of_array(arrays[i].tasks), arrays[i].count);
    assert_true(pg_pilot_count_of_array("0-4294967295,0-4294967295") >= INT32_MAX);
}

TEST(a_flood_of_sources_without_a_limit_does_not_push_out_one_that_has_pilots_under_one)
{
    struct pg_pilot_counts *counts = PG_NEW(pool, struct pg_pilot_counts);
    pg_pilot_counts_of(counts, 1, 1000)->submitted = 3;
    for (uint64_t source = 2; source < (uint64_t)10 * PG_COUNTED_SOURCES; source++) {
        struct pg_pilot_count *count = pg_pilot_counts_of(counts, source, 1001);
        assert_int_equal(count->submitted + count->offset, 0);
        count->offset = 5000;
    }
    assert_int_equal(pg_pilot_counts_of(counts, 1, 1000)->submitted, 3);
}

RUN(CASE(each_task_of_an_array_is_a_pilot),
    CASE(a_flood_of_sources_without_a_limit_does_not_push_out_one_that_has_pilots_under_one))
