/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The back-off table, on a clock of the test's own. */

#include <string.h>

#include "core/backoff_codec.h"
#include "unit.h"

static struct pg_backoff table;
static struct pg_profile profile;
static struct pg_journal_entry pilot; /* its source, and the time */
/* Unless these are set, a pilot is submitted just before its verdict. */
static time_t submitted_at;
static uint64_t submission, next_submission;
static bool node_drains;

static void from_site(const char *site)
{
    pilot.captures = (pg_pairs){0};
    pg_pairs_add(pool, &pilot.captures, "site", site);
}

static void begin(void)
{
    memset(&table, 0, sizeof table);
    profile = (struct pg_profile){
        .mode = PG_MODE_ENFORCE, .backoff_after = 3, .backoff_max = 10 * PG_MINUTE};
    pilot = (struct pg_journal_entry){.time = 1700000000, .profile = "gateway", .user_id = 1000};
    submitted_at = 0;
    submission = 0;
    next_submission = UINT64_MAX - 100;
    node_drains = false;
    from_site("STFC");
}

static void verdict(enum pg_event event, enum pg_outcome outcome, const char *reason,
                    const char *node)
{
    struct pg_journal_entry entry = pilot;
    entry.event = event;
    entry.outcome = outcome;
    entry.reason = reason;
    entry.node = node;
    uint64_t number = submission ? submission : next_submission++;
    struct pg_backoff_pilot about = {
        pg_journal_entry_captures(pool, &entry), submitted_at ? submitted_at : entry.time, number,
        next_submission, .pause_captures = pg_pause_captures(pool, entry.captures)};
    about.node_drains = node_drains;
    if (event == PG_EVENT_LEFT)
        about.started_at = about.ended_at = entry.time;
    pg_backoff_learn(&table, &profile, &entry, &about);
}

static void refuse(int times, const char *reason, const char *node)
{
    while (times--) {
        pilot.job_id++;
        verdict(PG_EVENT_LAUNCH, pilot.observe ? PG_OUTCOME_WOULD_REFUSE : PG_OUTCOME_REFUSED,
                reason, node);
    }
}

static void start(const char *node)
{
    pilot.job_id++;
    verdict(PG_EVENT_LAUNCH, PG_OUTCOME_ALLOWED, NULL, node);
}

static void end_early(const char *node)
{
    verdict(PG_EVENT_END, PG_OUTCOME_ENDED_EARLY, "short-run", node);
}

static struct pg_wait waiting(void)
{
    struct pg_wait wait;
    pg_backoff_wait(&table, &profile, &pilot, &wait);
    return wait;
}

static struct pg_backoff_lists listed(void)
{
    return pg_backoff_list(pool, &table, pilot.time);
}

static bool is_probing(void)
{
    struct pg_backoff_lists lists = listed();
    return lists.sources.count && lists.sources.items->is_probing;
}

/* Takes the table through a restart, and returns its first source. */
static const struct pg_backoff_source *save_and_restore(void)
{
    struct pg_backoff_lists lists = listed();
    pg_pairs saved = {0};
    pg_backoff_encode(pool, &saved, &lists);
    lists = pg_backoff_decode(pool, saved);
    memset(&table, 0, sizeof table);
    pg_backoff_put_back(&table, &lists, pilot.time);
    return lists.sources.items;
}

TEST(the_delay_doubles_from_30_seconds_to_the_most)
{
    static const uint32_t delays[] = {0, 0, 30, 60, 120, 240, 480, 600, 600};
    begin();
    for (size_t i = 0; i < PG_COUNT(delays); i++) {
        refuse(1, "token-missing", "c1");
        assert_int_equal(waiting().seconds, delays[i]);
    }
    refuse(100, "check-timeout", "c1");
    assert_int_equal(waiting().seconds, 600);
    profile.backoff_max = 5 * PG_SECOND;
    assert_int_equal(waiting().seconds, 5);
    profile.backoff_after = 0;
    assert_int_equal(waiting().seconds, 0);
}

TEST(one_success_or_an_administrator_clears_a_source)
{
    begin();
    refuse(5, "token-missing", "c1");
    start("c1");
    assert_int_equal(waiting().failures, 0);
    refuse(5, "token-missing", "c1");
    assert_int_equal(waiting().failures, 5);
    pg_backoff_clear(&table, pg_backoff_id(&pilot));
    assert_int_equal(waiting().failures, 0);
}

TEST(work_that_must_not_run_and_refused_steps_neither_count_nor_clear)
{
    begin();
    refuse(2, "token-missing", "c1");
    refuse(5, "state-running", "c1");
    verdict(PG_EVENT_STEP, PG_OUTCOME_REFUSED, "bind-missing", "c1");
    assert_int_equal(waiting().failures, 2);
}

TEST(another_user_site_or_profile_is_unaffected)
{
    begin();
    refuse(3, "token-missing", "c1");
    const struct pg_journal_entry failing = pilot;
    pilot.user_id++;
    assert_int_equal(waiting().seconds, 0);
    pilot = failing;
    pilot.profile = "other";
    assert_int_equal(waiting().seconds, 0);
    pilot = failing;
    from_site("CERN");
    assert_int_equal(waiting().seconds, 0);
    start("c1");
    pilot = failing;
    assert_int_equal(waiting().seconds, 30);
}

TEST(under_min_run_time_a_start_succeeds_only_by_lasting)
{
    begin();
    profile.min_run_time = PG_MINUTE;
    for (int i = 0; i < 3; i++) {
        start("c1");
        pilot.time += 59;
        end_early("c1");
    }
    start("c1");
    pilot.time += 59;
    assert_int_equal(waiting().seconds, 30);
    pilot.time += 10;
    assert_int_equal(waiting().seconds, 0);
}

TEST(a_node_that_fails_while_others_succeed_is_not_held_against_the_source)
{
    begin();
    refuse(2, "bind-missing", "hole");
    start("c2");
    refuse(50, "bind-missing", "hole");
    assert_int_equal(waiting().failures, 0);
    refuse(3, "bind-missing", "c2");
    assert_int_equal(waiting().seconds, 30);
}

TEST(neither_is_a_whole_rack_of_such_nodes)
{
    begin();
    for (int round = 0; round < 2; round++) {
        start("c2");
        for (int i = 0; i < PG_BACKOFF_NODES; i++)
            refuse(3, "bind-missing", pg_format(pool, "hole%d", i));
    }
    assert_int_equal(waiting().failures, 0);

    save_and_restore();
    refuse(3, "bind-missing", "hole0");
    assert_int_equal(waiting().failures, 0);
    refuse(3, "bind-missing", "one more");
    assert_int_equal(waiting().seconds, 30);
}

TEST(a_suspect_node_counts_again_once_successes_stop_or_it_succeeds_itself)
{
    begin();
    refuse(1, "bind-missing", "hole");
    start("c2");
    pilot.time += 601;
    refuse(3, "bind-missing", "hole");
    assert_int_equal(waiting().seconds, 30);

    start("c2");
    start("hole");
    refuse(3, "bind-missing", "hole");
    assert_int_equal(waiting().seconds, 30);
}

TEST(an_earlier_success_elsewhere_discounts_no_failure)
{
    begin();
    profile.min_run_time = PG_SECOND;
    start("c2");
    pilot.time += 10;
    refuse(3, "token-missing", "c1");
    assert_int_equal(waiting().seconds, 30);
}

TEST(an_observed_pilot_fails_once_and_enforcing_starts_afresh)
{
    begin();
    pilot.observe = true;
    refuse(3, "token-missing", "c1");
    end_early("c1");
    assert_int_equal(waiting().failures, 3);
    pilot.observe = false;
    assert_int_equal(waiting().failures, 0);
    refuse(1, "token-missing", "c1");
    assert_int_equal(waiting().failures, 1);
}

TEST(a_quiet_source_is_forgotten_an_hour_after_its_delay)
{
    begin();
    refuse(3, "token-missing", "c1");
    pilot.time += 3600;
    assert_int_equal(waiting().seconds, 30);
    pilot.time += 30;
    assert_int_equal(waiting().seconds, 0);
}

TEST(a_flood_of_sources_does_not_push_out_one_that_is_in_back_off)
{
    begin();
    refuse(3, "token-missing", "c1");
    for (int i = 0; i < 10 * PG_BACKOFF_SOURCES; i++) {
        from_site(pg_format(pool, "site%d", i));
        refuse(1, "token-missing", "c1");
        assert_int_equal(waiting().failures, 1);
    }
    from_site("STFC");
    assert_int_equal(waiting().seconds, 30);
}

TEST(a_saved_source_comes_back_with_its_pending_starts)
{
    begin();
    profile.min_run_time = PG_MINUTE;
    from_site(pg_format(pool, "%0300d", 1));
    refuse(4, "token-missing", "c1");
    start("c1");
    assert_true(pg_ends_with(save_and_restore()->captures, "..."));
    assert_int_equal(waiting().seconds, 60);
    pilot.time += 70;
    assert_int_equal(waiting().seconds, 0);
}

TEST(pilots_that_were_submitted_before_a_failure_count_once)
{
    begin();
    profile.avoid_nodes = 64;
    submitted_at = pilot.time++;
    refuse(6, "token-missing", "c1");
    assert_int_equal(waiting().failures, 1);
    submitted_at = pilot.time++;
    refuse(6, "token-missing", "c1");
    assert_int_equal(waiting().failures, 2);
}

TEST(within_one_second_the_order_of_submission_decides)
{
    begin();
    profile.avoid_nodes = 64;
    next_submission = 3; /* so that the numbers of the first six wrap round */
    for (submission = UINT64_MAX - 2; submission != 3;
         submission += submission == UINT64_MAX ? 2U : 1U)
        refuse(1, "token-missing", "c1");
    assert_int_equal(waiting().failures, 1);
    refuse(1, "token-missing", "c1");
    assert_int_equal(waiting().failures, 2);
    submission = (uint64_t)1 << 62; /* another controller's */
    refuse(1, "token-missing", "c1");
    assert_int_equal(waiting().failures, 3);
}

static void run_and_fail(uint32_t seconds, bool counts)
{
    start("c1");
    pilot.time += seconds;
    pilot.exit_code = 127, pilot.run_time_s = seconds, pilot.exit_counts = counts;
    verdict(PG_EVENT_END, PG_OUTCOME_FAILED, "script-failed", "c1");
    pilot.exit_code = pilot.run_time_s = 0, pilot.exit_counts = false;
}

TEST(a_script_that_keeps_failing_is_not_cleared_by_its_starts)
{
    begin();
    run_and_fail(100, false);
    assert_int_equal(waiting().failures, 0);
    for (int i = 0; i < 3; i++)
        run_and_fail(100, true);
    assert_int_equal(waiting().seconds, 30);
    struct pg_wait wait = waiting();
    assert_string_equal(wait.reason, "script-failed");

    start("c1");
    pilot.time += 134;
    assert_int_equal(waiting().failures, 3);
    pilot.time++;
    assert_int_equal(waiting().failures, 0);
}

TEST(after_a_refusal_a_start_is_a_success_again)
{
    begin();
    run_and_fail(1000, true);
    refuse(2, "token-missing", "c1");
    assert_int_equal(waiting().failures, 3);
    start("c1");
    assert_int_equal(waiting().failures, 0);
}

static void begin_avoiding(uint64_t most)
{
    begin();
    profile.avoid_nodes = most;
}

/* Such as "c1:30", with the seconds that are left. */
static const char *avoided(void)
{
    struct pg_backoff_lists lists = listed();
    pg_strings texts = {0};
    PG_EACH (node, lists.nodes)
        PG_PUSH(pool, &texts,
                pg_format(pool, "%s:%lld", node->name, (long long)(node->until - pilot.time)));
    return pg_join(pool, texts, " ");
}

TEST(a_node_is_avoided_briefly_after_one_refusal_and_for_long_after_two)
{
    begin_avoiding(64);
    refuse(1, "mount-missing", "c1");
    assert_string_equal(avoided(), "c1:30");
    pilot.time += 30;
    assert_string_equal(avoided(), "");
    refuse(1, "mount-missing", "c1");
    save_and_restore();
    assert_string_equal(avoided(), "c1:600");
    start("c2");
    assert_string_equal(avoided(), "c1:600");
    start("c1");
    assert_string_equal(avoided(), "");
}

TEST(a_node_that_has_served_the_source_gets_no_more_chances_than_another)
{
    begin_avoiding(64);
    start("c1");
    refuse(2, "mount-missing", "c1");
    assert_string_equal(avoided(), "c1:600");
}

TEST(a_source_that_fails_now_and_then_on_good_nodes_needs_three_failures_to_blame_one)
{
    begin_avoiding(64);
    refuse(1, "bind-missing", "c1");
    start("c1");
    refuse(2, "bind-missing", "c2");
    assert_string_equal(avoided(), "");
    refuse(1, "bind-missing", "c2");
    assert_string_equal(avoided(), "c2:30");
    refuse(1, "bind-missing", "c2");
    assert_string_equal(avoided(), "c2:600");
}

TEST(scripts_that_started_together_are_one_strike_against_their_node)
{
    begin_avoiding(64);
    profile.min_run_time = PG_MINUTE;
    for (int i = 0; i < 6; i++)
        start("c1");
    for (pilot.job_id = 1; pilot.job_id <= 6; pilot.job_id++)
        end_early("c1");
    assert_string_equal(avoided(), "c1:30");
    pilot.time += 30;
    start("c1");
    end_early("c1");
    assert_string_equal(avoided(), "c1:600");
}

TEST(failures_on_more_nodes_than_may_be_avoided_are_the_sources_however_slowly_they_come)
{
    begin_avoiding(4);
    for (int i = 0; i < 5; i++) {
        assert_false(is_probing());
        pilot.time += 100;
        refuse(1, "token-missing", pg_format(pool, "c%d", i));
    }
    assert_true(is_probing());
    start("c9");
    assert_false(is_probing());
    assert_string_equal(avoided(), "");
}

TEST(an_expired_token_blames_no_node_and_its_repair_frees_none)
{
    begin_avoiding(64);
    refuse(2, "mount-missing", "hole");
    start("c1");
    refuse(3, "token-expired", "c1");
    assert_true(is_probing());
    start("c1");
    assert_false(is_probing());
    assert_string_equal(avoided(), "hole:600");
}

TEST(a_pilot_that_started_before_the_token_died_is_no_probe)
{
    begin_avoiding(64);
    profile.min_run_time = PG_MINUTE;
    start("c1");
    refuse(3, "token-expired", "c2");
    pilot.time += 100;
    assert_true(is_probing());
}

TEST(an_expired_token_counts_on_a_suspect_node_too)
{
    begin_avoiding(64);
    refuse(1, "mount-missing", "hole");
    start("c1");
    refuse(3, "token-expired", "hole");
    assert_true(is_probing());
}

TEST(a_source_that_is_stuck_with_a_suspect_node_probes_from_its_last_failure)
{
    struct pg_config *config = pg_config_default(pool);
    begin_avoiding(64);
    pilot.profile = PG_OPT_IN_PROFILE;
    refuse(1, "mount-missing", "hole");
    start("c1");
    pilot.time += 100;
    refuse(3, "mount-missing", "hole");
    assert_false(is_probing());
    pg_backoff_learn_stuck(&table, config, pg_backoff_id(&pilot));
    assert_true(is_probing());
    assert_int_equal(listed().sources.items->failed_at, pilot.time);
    refuse(1, "mount-missing", "hole");
    assert_int_equal(waiting().seconds, 60);
}

TEST(a_failure_is_unsafe_until_the_queue_has_heeded_it)
{
    begin_avoiding(64);
    refuse(1, "mount-missing", "c1");
    assert_true(pg_backoff_is_unsafe(&table, pg_backoff_id(&pilot)));
    table.steered = table.version;
    assert_false(pg_backoff_is_unsafe(&table, pg_backoff_id(&pilot)));
    pilot.observe = true;
    refuse(1, "mount-missing", "c1");
    assert_false(pg_backoff_is_unsafe(&table, pg_backoff_id(&pilot)));
}

static void fail_prolog(const char *node)
{
    pilot.job_id++;
    pilot.exit_counts = true;
    verdict(PG_EVENT_LEFT, PG_OUTCOME_FAILED, "prolog-failed", node);
    pilot.exit_counts = false;
}

TEST(a_prolog_pauses_its_source_once_it_has_drained_two_nodes_and_not_two_slots)
{
    begin_avoiding(64);
    for (int i = 0; i < 4; i++)
        fail_prolog("c1");
    save_and_restore();
    fail_prolog("c1");
    assert_int_equal(listed().pauses.count, 0);
    fail_prolog("c2");
    assert_int_equal(listed().pauses.count, 1);
    assert_string_equal(table.pauses.items->reason, "prolog-failed on 2 nodes, last on c2");
    assert_string_equal(table.pauses.items->captures, "site=STFC,");
    start("c3");
    assert_int_equal(listed().pauses.count, 0);
}

TEST(a_prolog_that_fails_while_pilots_start_elsewhere_pauses_nothing)
{
    begin_avoiding(64);
    start("c3");
    fail_prolog("c1");
    fail_prolog("c2");
    assert_int_equal(listed().pauses.count, 0);
}

TEST(a_foreseen_end_is_neither_a_failure_nor_a_success)
{
    begin_avoiding(64);
    profile.min_run_time = PG_MINUTE;
    for (int i = 0; i < 2; i++) {
        start("c1");
        end_early("c1");
        pilot.time++;
    }
    assert_int_equal(waiting().failures, 2);
    start("c1");
    node_drains = true;
    end_early("c1");
    pilot.time += 300;
    assert_int_equal(waiting().failures, 2);
    node_drains = false;
    start("c1");
    assert_string_equal(avoided(), "c1:299");
}

RUN(CASE(a_foreseen_end_is_neither_a_failure_nor_a_success),
    CASE(the_delay_doubles_from_30_seconds_to_the_most),
    CASE(one_success_or_an_administrator_clears_a_source),
    CASE(work_that_must_not_run_and_refused_steps_neither_count_nor_clear),
    CASE(another_user_site_or_profile_is_unaffected),
    CASE(under_min_run_time_a_start_succeeds_only_by_lasting),
    CASE(a_node_that_fails_while_others_succeed_is_not_held_against_the_source),
    CASE(neither_is_a_whole_rack_of_such_nodes),
    CASE(a_suspect_node_counts_again_once_successes_stop_or_it_succeeds_itself),
    CASE(an_earlier_success_elsewhere_discounts_no_failure),
    CASE(an_observed_pilot_fails_once_and_enforcing_starts_afresh),
    CASE(a_quiet_source_is_forgotten_an_hour_after_its_delay),
    CASE(a_flood_of_sources_does_not_push_out_one_that_is_in_back_off),
    CASE(a_saved_source_comes_back_with_its_pending_starts),
    CASE(pilots_that_were_submitted_before_a_failure_count_once),
    CASE(within_one_second_the_order_of_submission_decides),
    CASE(a_script_that_keeps_failing_is_not_cleared_by_its_starts),
    CASE(after_a_refusal_a_start_is_a_success_again),
    CASE(a_node_is_avoided_briefly_after_one_refusal_and_for_long_after_two),
    CASE(a_node_that_has_served_the_source_gets_no_more_chances_than_another),
    CASE(a_source_that_fails_now_and_then_on_good_nodes_needs_three_failures_to_blame_one),
    CASE(scripts_that_started_together_are_one_strike_against_their_node),
    CASE(failures_on_more_nodes_than_may_be_avoided_are_the_sources_however_slowly_they_come),
    CASE(an_expired_token_blames_no_node_and_its_repair_frees_none),
    CASE(a_pilot_that_started_before_the_token_died_is_no_probe),
    CASE(an_expired_token_counts_on_a_suspect_node_too),
    CASE(a_source_that_is_stuck_with_a_suspect_node_probes_from_its_last_failure),
    CASE(a_failure_is_unsafe_until_the_queue_has_heeded_it),
    CASE(a_prolog_pauses_its_source_once_it_has_drained_two_nodes_and_not_two_slots),
    CASE(a_prolog_that_fails_while_pilots_start_elsewhere_pauses_nothing))
