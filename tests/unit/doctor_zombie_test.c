/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Dead nodes: what the doctor takes as evidence, and every guard on setting DOWN and deleting. */

#include "cli/doctor/analysis.h"
#include "cli/restart/steps.h"
#include "tests/unit/fake_cluster.h"

#define ZOMBIE "zombie-node"

static struct pg_node *open_with_zombie(void)
{
    fake_cluster_create();
    fake_completing_job(7, "d1");
    return fake_node("d1", DEAD_DYNAMIC);
}

TEST(a_zombie_is_watched_for_the_whole_grace_and_then_downed_and_deleted)
{
    open_with_zombie();
    assert_false(fake_case(0, ZOMBIE, "d1")->due);
    assert_false(fake_case(GRACE_S - 1, ZOMBIE, "d1")->due);
    const struct pg_case *found = fake_case(1, ZOMBIE, "d1");
    assert_true(found->due && found->repair[PG_ACTION_DOWN] && found->repair[PG_ACTION_DELETE]);
    assert_null(found->hold);
}

TEST(another_job_or_another_run_of_it_restarts_the_waiting_but_a_passing_job_does_not)
{
    open_with_zombie();
    fake_look(0);
    fake_cluster.snapshot.jobs.items[0].restarts = 1;
    assert_false(fake_case(GRACE_S, ZOMBIE, "d1")->due);

    struct pg_queued_job stuck = fake_cluster.snapshot.jobs.items[0];
    fake_cluster.snapshot.jobs.count = 0;
    fake_completing_job(3, "d1");
    PG_PUSH(pool, &fake_cluster.snapshot.jobs, stuck);
    assert_true(fake_case(GRACE_S, ZOMBIE, "d1")->due);
}

/* This is tested on snapshots alone: no cluster test makes NOT_RESPONDING come and go. */
TEST(a_flapping_flag_is_still_evidence)
{
    open_with_zombie();
    for (int look = 0; look < 10; look++) {
        fake_node("d1", look % 2 ? "IDLE+COMPLETING+DYNAMIC_NORM" : DEAD_DYNAMIC);
        assert_false(fake_case(GRACE_S / 10, ZOMBIE, "d1")->due);
    }
    fake_node("d1", DEAD_DYNAMIC);
    assert_true(fake_case(GRACE_S / 10, ZOMBIE, "d1")->due);
}

TEST(two_blips_during_a_long_epilog_are_no_death)
{
    fake_cluster_create();
    fake_completing_job(7, "c1");
    fake_node("c1", "IDLE+COMPLETING");
    assert_false(pg_case_has_repair(fake_finding("slow-epilog", "c1")));
    for (int look = 0; look <= 10; look++) {
        fake_node("c1", look % 10 ? "IDLE+COMPLETING" : "IDLE+COMPLETING+NOT_RESPONDING");
        assert_false(fake_case(GRACE_S / 10, ZOMBIE, "c1")->due);
    }
}

TEST(never_registering_is_a_sign_only_well_after_the_controller_started)
{
    open_with_zombie();
    fake_node("d1", "IDLE+COMPLETING+DYNAMIC_NORM")->slurmd_started = 0;
    fake_cluster.snapshot.settings.started = fake_cluster.snapshot.now;
    assert_null(fake_case(10, ZOMBIE, "d1"));
    assert_contains(fake_case(100, ZOMBIE, "d1")->evidence, "has not registered");
}

TEST(of_two_nodes_at_one_address_only_the_older_is_gone)
{
    fake_cluster_create();
    fake_completing_job(7, "d[1-2]");
    fake_node("d1", "IDLE+COMPLETING")->listening = true;
    struct pg_node *newer = fake_node("d2", "IDLE+COMPLETING");
    newer->address = "d1.test";
    newer->slurmd_started++;
    assert_null(fake_finding(ZOMBIE, "d1")->hold);
    assert_null(fake_case(0, ZOMBIE, "d2"));
    assert_true(fake_case(0, "shared-address", "d2")->due);

    newer->port++;
    assert_null(fake_case(0, "shared-address", "d2"));
    fake_node("d2", "IDLE+CLOUD+POWERED_DOWN")->port--;
    assert_null(fake_case(0, "shared-address", "d1"));
}

TEST(a_node_with_a_running_or_suspended_job_is_never_downed)
{
    open_with_zombie();
    fake_node("d1", "MIXED+COMPLETING+NOT_RESPONDING");
    assert_contains(fake_finding(ZOMBIE, "d1")->hold, "running job");

    open_with_zombie();
    PG_PUSH(pool, &fake_cluster.snapshot.jobs,
            (struct pg_queued_job){.active = true, .nodes = "d1"});
    assert_contains(fake_finding(ZOMBIE, "d1")->hold, "running job");
}

TEST(a_power_down_that_waits_for_another_job_hides_no_stuck_one)
{
    open_with_zombie();
    fake_node("d1", "MIXED+CLOUD+COMPLETING+POWER_DOWN+NOT_RESPONDING");
    assert_contains(fake_finding(ZOMBIE, "d1")->hold, "running job");
    fake_node("d1", "MIXED+CLOUD+COMPLETING+POWER_DOWN");
    assert_false(pg_case_has_repair(fake_finding("slow-epilog", "d1")));
}

TEST(only_slurms_reason_or_our_own_may_be_overwritten)
{
    open_with_zombie()->reason = "Not responding";
    assert_null(fake_finding(ZOMBIE, "d1")->hold);
    open_with_zombie()->reason = "pilotguard: black-hole-node";
    assert_null(fake_finding(ZOMBIE, "d1")->hold);
    open_with_zombie()->reason = "bad disk : Not responding";
    assert_contains(fake_finding(ZOMBIE, "d1")->hold, "bad disk");
}

TEST(an_open_port_delays_the_down_by_an_hour_and_forbids_the_delete)
{
    open_with_zombie()->listening = true;
    assert_contains(fake_finding(ZOMBIE, "d1")->hold, "paused");
    const struct pg_case *found = fake_case(3600, ZOMBIE, "d1");
    assert_null(found->hold);
    assert_false(found->repair[PG_ACTION_DELETE]);
}

TEST(a_zombie_that_is_needed_or_would_not_come_back_is_downed_but_not_deleted)
{
    open_with_zombie();
    fake_cluster.snapshot.jobs.items[0].required_nodes = "d1";
    assert_true(fake_finding(ZOMBIE, "d1")->repair[PG_ACTION_DELETE]);
    fake_cluster.snapshot.jobs.items[0].pending = true; /* it is being requeued */
    assert_contains(fake_finding(ZOMBIE, "d1")->note, "job 7 requires it");

    open_with_zombie();
    fake_reservation("course", "d[1-4]");
    const struct pg_case *found = fake_finding(ZOMBIE, "d1");
    assert_true(found->repair[PG_ACTION_DOWN] && !found->repair[PG_ACTION_DELETE] && !found->hold);

    open_with_zombie();
    fake_node("d1", DEAD_DYNAMIC "+CLOUD");
    assert_false(fake_finding(ZOMBIE, "d1")->repair[PG_ACTION_DELETE]);
}

TEST(only_a_dead_dynamic_node_without_jobs_is_stale)
{
    static const char *const others[] = {"IDLE+DYNAMIC_NORM",
                                         "DOWN+NOT_RESPONDING",
                                         "MIXED+DYNAMIC_NORM+NOT_RESPONDING",
                                         "DOWN+CLOUD+DYNAMIC_NORM+NOT_RESPONDING",
                                         "DOWN+DYNAMIC_NORM+REBOOT_ISSUED+NOT_RESPONDING",
                                         DEAD_DYNAMIC};
    fake_cluster_create();
    for (size_t i = 0; i < PG_COUNT(others); i++) {
        fake_node("d1", others[i]);
        assert_null(fake_case(0, "stale-node", "d1"));
    }
    struct pg_node *node = fake_node("d1", "DOWN+DYNAMIC_NORM+NOT_RESPONDING");
    assert_null(fake_finding("stale-node", "d1")->hold);
    node->listening = true;
    assert_contains(fake_finding("stale-node", "d1")->hold, "paused");
    node->reason = "ticket 12";
    assert_contains(fake_finding("stale-node", "d1")->hold, "ticket 12");
}

TEST(more_than_a_tenth_of_the_nodes_looking_dead_stops_every_repair)
{
    open_with_zombie();
    for (int i = 1; i < 100; i++)
        fake_node(pg_format(pool, "c%d", i), i < 10 ? "DOWN+NOT_RESPONDING" : "IDLE");
    assert_null(fake_finding(ZOMBIE, "d1")->hold);
    struct pg_node *eleventh = fake_node("c50", "IDLE+NOT_RESPONDING");
    assert_contains(fake_finding(ZOMBIE, "d1")->hold, "network");
    eleventh->reason = "being moved";
    assert_null(fake_finding(ZOMBIE, "d1")->hold);
}

#define GONE "DOWN+DYNAMIC_NORM+NOT_RESPONDING"

static struct pg_node *lose(int number, const char *state)
{
    return fake_node(pg_format(pool, "gone%d", number), state);
}

static bool suspects_network(pg_seconds later)
{
    return pg_analysis_suspects_network(fake_look(later));
}

TEST(nodes_that_left_one_by_one_are_no_network_fault)
{
    open_with_zombie();
    for (int i = 0; i < 8; i++) {
        lose(i, GONE);
        assert_false(suspects_network(301));
    }
    assert_null(fake_finding(ZOMBIE, "d1")->hold);
    assert_null(fake_finding("stale-node", "gone0")->hold);
}

TEST(a_fault_that_slurm_notices_bit_by_bit_stops_repairs_until_an_hour_after_the_grace)
{
    open_with_zombie();
    fake_look(0);
    for (int i = 0; i < 3; i++) {
        lose(i, GONE);
        assert_int_equal(suspects_network(200), i == 2);
    }
    assert_contains(fake_case(GRACE_S + 3000, ZOMBIE, "d1")->hold, "network");
    assert_null(fake_case(1, ZOMBIE, "d1")->hold);
}

TEST(slurms_own_time_tells_a_first_look_that_nodes_left_long_ago)
{
    fake_cluster_create();
    for (int i = 0; i < 4; i++) {
        lose(i, GONE)->slurmd_started = 0;
        lose(i, GONE)->reason_set = fake_cluster.snapshot.now - 86400;
    }
    assert_false(suspects_network(0));

    /* RESUME can leave the old reason on a node. */
    fake_cluster.memory = (struct pg_memory){0};
    for (int i = 0; i < 4; i++)
        lose(i, "IDLE+DYNAMIC_NORM+NOT_RESPONDING");
    assert_true(suspects_network(0));
}

TEST(a_silence_outlasts_the_controllers_restart_but_not_a_new_slurmd)
{
    fake_cluster_create();
    for (int i = 0; i < 4; i++)
        lose(i, GONE);
    assert_true(suspects_network(0));
    assert_false(suspects_network(86400));

    fake_cluster.snapshot.settings.started = fake_cluster.snapshot.now;
    for (int i = 0; i < 4; i++)
        lose(i, "IDLE+DYNAMIC_NORM")->slurmd_started = 0;
    assert_false(suspects_network(0));
    assert_false(suspects_network(120));

    for (int i = 0; i < 4; i++)
        lose(i, GONE)->slurmd_started = fake_cluster.snapshot.now;
    assert_true(suspects_network(60));
}

TEST(a_refused_connection_explains_only_a_dynamic_node_without_jobs)
{
    static const struct {
        const char *state;
        bool counts;
    } rows[] = {{GONE, false},
                {DEAD_DYNAMIC, true},
                {"MIXED+DYNAMIC_NORM+NOT_RESPONDING", true},
                {"DOWN+NOT_RESPONDING", true}};
    for (size_t row = 0; row < PG_COUNT(rows); row++) {
        fake_cluster_create();
        for (int i = 0; i < 4; i++)
            lose(i, rows[row].state)->refusing = true;
        assert_int_equal(suspects_network(0), rows[row].counts);
    }
}

TEST(a_node_that_has_not_registered_is_dead_only_if_slurm_has_asked_it_to)
{
    static const struct {
        const char *state;
        bool dead;
    } rows[] = {
        {"UNKNOWN", true},
        {"IDLE", true},
        {"DOWN", true},
        {"IDLE+CLOUD", true},
        {"IDLE+DRAIN", true},
        {"IDLE+FAIL", true},
        {"IDLE+MAINTENANCE+RESERVED", true},
        {"IDLE+POWER_DOWN", true},
        {"IDLE+REBOOT_REQUESTED", true},
        {"FUTURE", false},
        {"IDLE+EXTERNAL", false},
        {"IDLE+DRAIN+INVALID_REG", false},
        {"IDLE+POWERED_DOWN", false},
        {"IDLE+POWERED_DOWN+POWER_UP", false},
        {"IDLE+POWERING_DOWN", false},
        {"IDLE+POWERING_UP+NOT_RESPONDING", false},
        {"DOWN+REBOOT_ISSUED+NOT_RESPONDING", false},
    };
    for (size_t i = 0; i < PG_COUNT(rows); i++) {
        fake_cluster_create();
        fake_node("n1", rows[i].state)->slurmd_started = 0;
        if (fake_look(0)->dead != rows[i].dead)
            fail_msg("%s is misjudged", rows[i].state);
    }
}

TEST(an_external_node_is_never_a_finding_and_never_awaited)
{
    fake_cluster_create();
    fake_completing_job(7, "e2");
    fake_node("e1", "IDLE+DYNAMIC_NORM+EXTERNAL");
    fake_node("e2", "IDLE+COMPLETING+EXTERNAL+POWER_DOWN+NOT_RESPONDING");
    PG_EACH (node, fake_cluster.snapshot.nodes) {
        node->slurmd_started = 0;
        node->address = "gateway";
    }
    assert_int_equal(fake_look(0)->cases.count, 0);

    fake_node("c1", "IDLE+DRAIN");
    fake_node("c2", "IDLE+DRAIN+INVALID_REG");
    fake_node("c3", "IDLE+FAIL+NOT_RESPONDING");
    pg_strings awaited = pg_steps_nodes_in_service(pool, fake_cluster.snapshot.nodes);
    assert_string_equal(pg_join(pool, awaited, ","), "c1");
}

TEST(a_repaired_node_cools_down)
{
    open_with_zombie();
    fake_finding(ZOMBIE, "d1");
    PG_PUSH(pool, &fake_cluster.memory.past_repairs,
            (struct pg_past_repair){"node d1", fake_cluster.snapshot.now});
    assert_contains(fake_case(599, ZOMBIE, "d1")->hold, "cooled down");
    assert_null(fake_case(1, ZOMBIE, "d1")->hold);
}

TEST(another_clusters_memory_or_a_clock_set_back_restarts_the_waiting)
{
    open_with_zombie();
    fake_finding(ZOMBIE, "d1");
    fake_cluster.snapshot.settings.cluster = "other";
    assert_false(fake_case(0, ZOMBIE, "d1")->due);
    fake_look(-86400);
    assert_true(fake_case(GRACE_S, ZOMBIE, "d1")->due);
}

TEST(the_usual_grace_follows_the_clusters_timeouts)
{
    fake_cluster_create();
    struct pg_cluster_settings *settings = &fake_cluster.snapshot.settings;
    fake_cluster.limits.grace = PG_USUAL;
    assert_int_equal(fake_look(0)->limits.grace, 600);
    *settings = (struct pg_cluster_settings){
        .slurmd_timeout_s = 50, .kill_wait_s = 30, .unkillable_timeout_s = 60};
    assert_int_equal(fake_look(0)->limits.grace, 100);
    settings->has_epilog = true;
    assert_int_equal(fake_look(0)->limits.grace, 690);
    settings->epilog_timeout_s = 1800;
    assert_int_equal(fake_look(0)->limits.grace, 1890);
}

RUN(CASE(a_zombie_is_watched_for_the_whole_grace_and_then_downed_and_deleted),
    CASE(another_job_or_another_run_of_it_restarts_the_waiting_but_a_passing_job_does_not),
    CASE(a_flapping_flag_is_still_evidence), CASE(two_blips_during_a_long_epilog_are_no_death),
    CASE(never_registering_is_a_sign_only_well_after_the_controller_started),
    CASE(of_two_nodes_at_one_address_only_the_older_is_gone),
    CASE(a_node_with_a_running_or_suspended_job_is_never_downed),
    CASE(a_power_down_that_waits_for_another_job_hides_no_stuck_one),
    CASE(only_slurms_reason_or_our_own_may_be_overwritten),
    CASE(an_open_port_delays_the_down_by_an_hour_and_forbids_the_delete),
    CASE(a_zombie_that_is_needed_or_would_not_come_back_is_downed_but_not_deleted),
    CASE(only_a_dead_dynamic_node_without_jobs_is_stale),
    CASE(more_than_a_tenth_of_the_nodes_looking_dead_stops_every_repair),
    CASE(nodes_that_left_one_by_one_are_no_network_fault),
    CASE(a_fault_that_slurm_notices_bit_by_bit_stops_repairs_until_an_hour_after_the_grace),
    CASE(slurms_own_time_tells_a_first_look_that_nodes_left_long_ago),
    CASE(a_silence_outlasts_the_controllers_restart_but_not_a_new_slurmd),
    CASE(a_refused_connection_explains_only_a_dynamic_node_without_jobs),
    CASE(a_node_that_has_not_registered_is_dead_only_if_slurm_has_asked_it_to),
    CASE(an_external_node_is_never_a_finding_and_never_awaited), CASE(a_repaired_node_cools_down),
    CASE(another_clusters_memory_or_a_clock_set_back_restarts_the_waiting),
    CASE(the_usual_grace_follows_the_clusters_timeouts))
