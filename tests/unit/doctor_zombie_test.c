/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Dead nodes: what the doctor takes as evidence, and every guard on setting DOWN and deleting. */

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
    CASE(a_repaired_node_cools_down),
    CASE(another_clusters_memory_or_a_clock_set_back_restarts_the_waiting),
    CASE(the_usual_grace_follows_the_clusters_timeouts))
