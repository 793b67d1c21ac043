/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The planner and its memory, in the cases that the queue's simulation does not draw. */

#include "job_submit/workers/plan.h"
#include "unit.h"

static time_t now;
static pg_queue jobs;
static pg_watched_pilots pilots;
static pg_fits fits;
static struct pg_backoff_lists table;
static struct pg_backoff_source *source;

/* The jobs' ids are their places in the list. */
static void begin(uint32_t count)
{
    now = 1700000000;
    jobs = (pg_queue){0};
    pilots = (pg_watched_pilots){0};
    fits = (pg_fits){0};
    table = (struct pg_backoff_lists){0};
    uint64_t id = pg_backoff_id(&(struct pg_journal_entry){.profile = "p", .user_id = 1000});
    PG_PUSH(pool, &table.sources, (struct pg_backoff_source){id, 1000, .hold_s = 600});
    source = table.sources.items;
    for (uint32_t i = 0; i < count; i++)
        PG_PUSH(pool, &jobs,
                (struct pg_queued_job){i, .user_id = 1000, .admin_comment = "pilotguard:profile=p",
                                       .pending = true, .submitted = now, .eligible = now});
}

static void begin_probing(uint32_t count)
{
    begin(count);
    source->is_probing = true;
    source->failed_at = now;
    source->delay_s = 30;
}

static void avoid_c1(void)
{
    PG_PUSH(pool, &table.nodes,
            (struct pg_avoided_node){source->id, .until = now + 600, .name = "c1"});
}

static struct pg_plan plan_once(void)
{
    pg_fits_sort(&fits, now);
    struct pg_plan plan = pg_plan_queue(pool, &table, fits, pilots, now);
    PG_EACH (change, plan.changes) {
        struct pg_watched_pilot *pilot = change->pilot;
        pg_change_intend(change);
        if (change->sets_begin)
            pilot->job->eligible = change->begin ? change->begin : pilot->own_begin;
        if (change->sets_excluded)
            pilot->job->excluded_nodes = change->excluded ? change->excluded : pilot->own_excluded;
        change->fit.fits = pg_empty(pilot->job->partition);
        if (change->is_trial)
            PG_PUSH(pool, &fits, change->fit);
    }
    return plan;
}

/* An exclusion fits the jobs that name no partition. */
static struct pg_plan look(void)
{
    pilots = pg_watched_pilots_find(pool, jobs, pilots, now);
    struct pg_plan plan = plan_once();
    return plan.changes.count && plan.changes.items->is_trial ? plan_once() : plan;
}

static time_t wait_of(size_t id)
{
    return jobs.items[id].eligible > now ? jobs.items[id].eligible - now : 0;
}

TEST(the_probe_is_the_oldest_pilot_that_could_start)
{
    begin_probing(5);
    jobs.items[0].held = true;
    jobs.items[1].awaits_others = true;
    jobs.items[2].eligible = now + 100;
    look();
    assert_int_equal(wait_of(2), 600);
    assert_int_equal(wait_of(3), 30);
    assert_int_equal(wait_of(4), 600);
    assert_int_equal(look().changes.count, 0);
    source->is_probing = false;
    look();
    assert_int_equal(wait_of(2), 100);
    assert_int_equal(wait_of(4), 0);
}

TEST(a_probe_that_does_not_start_is_joined_by_one_of_another_shape)
{
    begin_probing(3);
    jobs.items[2].shape = 1;
    look();
    now += 39;
    look();
    assert_true(wait_of(2));
    now++;
    look();
    assert_true(wait_of(1));
    assert_int_equal(wait_of(2), 0);
}

TEST(no_wait_passes_a_deadline_and_an_owner_may_end_one)
{
    begin_probing(3);
    jobs.items[1].latest_begin = now + 200;
    look();
    assert_int_equal(wait_of(1), 200);
    jobs.items[2].eligible = ++now;
    assert_int_equal(look().changes.count, 0);
}

TEST(a_pause_is_renewed_before_it_runs_out_and_never_for_longer_than_backoff_max)
{
    begin(1);
    PG_PUSH(pool, &table.pauses, (struct pg_pause){"p", PG_ANY_USER, .hold_s = 600});
    for (int i = 0; i < 20; i++, now += 100) {
        look();
        assert_between(wait_of(0), 300, 600);
    }
    table.pauses.count = 0;
    look();
    assert_int_equal(wait_of(0), 0);
}

TEST(an_observed_source_is_left_alone)
{
    begin_probing(3);
    avoid_c1();
    source->observe = true;
    assert_int_equal(look().changes.count, 0);
}

TEST(an_exclusion_that_the_owner_has_replaced_is_the_owners)
{
    begin(2);
    jobs.items[0].excluded_nodes = "c7";
    avoid_c1();
    look();
    assert_string_equal(jobs.items[0].excluded_nodes, "c7,c1");
    jobs.items[1].excluded_nodes = "c8";
    look();
    table.nodes.count = 0;
    look();
    assert_string_equal(jobs.items[0].excluded_nodes, "c7");
    assert_string_equal(jobs.items[1].excluded_nodes, "c8");
}

TEST(a_shape_that_cannot_keep_off_is_stuck_once_one_of_it_meets_the_bad_node)
{
    begin(4);
    for (size_t i = 0; i < 3; i++) {
        jobs.items[i].shape = 1;
        jobs.items[i].partition = "only-c1";
    }
    avoid_c1();
    assert_int_equal(look().stuck.count, 0);
    assert_null(jobs.items[2].excluded_nodes);
    assert_string_equal(jobs.items[3].excluded_nodes, "c1");
    jobs.items[0].pending = false;
    jobs.items[0].first_node = "c1";
    jobs.items[0].started = now;
    assert_int_equal(look().stuck.count, 1);
    jobs.items[1].held = true;
    assert_int_equal(look().stuck.count, 0);
}

TEST(an_array_gives_up_its_probe_after_all_else_that_is_done_to_it)
{
    begin_probing(1);
    jobs.items->array_id = jobs.items->waiting_tasks = 9;
    avoid_c1();
    pilots = pg_watched_pilots_find(pool, jobs, pilots, now);
    assert_int_equal(plan_once().changes.count, 1);
    struct pg_plan plan = plan_once();
    assert_int_equal(plan.changes.count, 2);
    assert_true(plan.changes.items[1].splits);
}

TEST(a_file_that_is_cut_short_or_has_a_pilot_without_a_tag_is_damaged)
{
    char cut[] = "format=pilotguard-queue 1\0id=1";
    char untagged[] = "format=pilotguard-queue 1\0id=1\0pilot";
    pg_watched_pilots read = {0};
    assert_false(pg_watched_pilots_decode(pool, cut, sizeof cut - 1, &read));
    assert_false(pg_watched_pilots_decode(pool, untagged, sizeof untagged, &read));
    assert_int_equal(read.count, 0);
}

RUN(CASE(the_probe_is_the_oldest_pilot_that_could_start),
    CASE(a_probe_that_does_not_start_is_joined_by_one_of_another_shape),
    CASE(no_wait_passes_a_deadline_and_an_owner_may_end_one),
    CASE(a_pause_is_renewed_before_it_runs_out_and_never_for_longer_than_backoff_max),
    CASE(an_observed_source_is_left_alone),
    CASE(an_exclusion_that_the_owner_has_replaced_is_the_owners),
    CASE(a_shape_that_cannot_keep_off_is_stuck_once_one_of_it_meets_the_bad_node),
    CASE(an_array_gives_up_its_probe_after_all_else_that_is_done_to_it),
    CASE(a_file_that_is_cut_short_or_has_a_pilot_without_a_tag_is_damaged))
