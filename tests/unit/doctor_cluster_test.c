/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The diagnoses of power saving, the topology, reservations and black holes. */

#include "cli/doctor/diagnosis.h"
#include "tests/unit/fake_cluster.h"

#define STATIC_NODE "q-st-cr-1"
#define BLACK_HOLE "black-hole-node"

TEST(a_power_down_is_stuck_only_while_it_waits_for_nothing_but_an_epilog)
{
    static const char *const healthy[] = {
        "MIXED+CLOUD+COMPLETING+POWER_DOWN", "IDLE+CLOUD+POWER_DOWN",
        "IDLE+CLOUD+COMPLETING+POWER_DOWN+POWERING_DOWN", "IDLE+CLOUD+POWERED_DOWN"};
    fake_cluster_create();
    for (size_t i = 0; i < PG_COUNT(healthy); i++) {
        fake_node("n1", healthy[i]);
        assert_int_equal(fake_look(GRACE_S)->cases.count, 0);
    }
    fake_node("n1", "IDLE+CLOUD+COMPLETING+POWER_DOWN+NOT_RESPONDING")->reason = "terminated";
    fake_completing_job(7, "n1");
    assert_null(fake_finding("stuck-power-down", "n1")->hold);
    assert_int_equal(fake_look(0)->cases.count, 1);
}

TEST(a_node_that_is_being_woken_or_is_out_of_service_is_no_lost_capacity)
{
    static const char *const others[] = {"IDLE+POWERING_UP", "IDLE+POWER_UP", "IDLE+DRAIN", "DOWN"};
    fake_cluster_create();
    for (size_t i = 0; i < PG_COUNT(others); i++) {
        fake_node("n1", pg_format(pool, "%s+CLOUD+POWERED_DOWN+NOT_RESPONDING", others[i]));
        assert_int_equal(fake_look(GRACE_S)->cases.count, 0);
    }
    fake_node("n1", "IDLE+CLOUD+POWERED_DOWN+NOT_RESPONDING");
    assert_true(fake_finding("unresponsive-powered-down", "n1")->repair[PG_ACTION_POWER_DOWN]);
}

static enum pg_probe_need need_of(const struct pg_node *node)
{
    return pg_topology_probe_need(pool, &fake_cluster.snapshot.settings, &fake_cluster.memory,
                                  node);
}

TEST(a_placed_node_is_probed_again_only_after_its_slurmd_restarts_or_a_delete)
{
    fake_cluster_create();
    struct pg_node *node = fake_node("d1", "IDLE+DYNAMIC_NORM");
    assert_int_equal(need_of(node), PG_PROBE_NEEDLESS);
    fake_cluster.snapshot.settings.has_topology = true;
    assert_int_equal(need_of(node), PG_PROBE_FIRST);
    node->placed = true;
    fake_look(0);
    node->placed = false;
    fake_look(0);
    assert_int_equal(need_of(node), PG_PROBE_NEEDLESS);
    node->slurmd_started++;
    assert_int_equal(need_of(node), PG_PROBE_FIRST);
    node->slurmd_started--;
    pg_topology_forget_places(&fake_cluster.memory);
    assert_int_equal(need_of(node), PG_PROBE_FIRST);
    assert_int_equal(need_of(fake_node("d1", "IDLE+DRAIN+DYNAMIC_NORM")), PG_PROBE_NEEDLESS);
}

static const char *hold_with_partition(const char *state, const char *configured)
{
    fake_cluster.snapshot.partitions.count = 0;
    PG_PUSH(pool, &fake_cluster.snapshot.partitions,
            (struct pg_partition){"p", "d1", state, configured});
    return fake_finding(PG_TOPOLOGY_MISSING, "d1")->hold;
}

TEST(a_reconfigure_never_undoes_a_partition_set_or_made_by_hand)
{
    fake_cluster_create();
    fake_cluster.snapshot.settings.has_topology = true;
    fake_node("d1", "IDLE+DYNAMIC_NORM")->unplaced = true;
    assert_null(hold_with_partition("DOWN", "down"));
    assert_non_null(hold_with_partition("DOWN", "UP"));
    assert_non_null(hold_with_partition("UP", "DOWN"));
    fake_cluster.snapshot.settings.keeps_partition_states = true;
    assert_null(hold_with_partition("DOWN", "UP"));
    assert_non_null(hold_with_partition("UP", NULL));
    fake_cluster.snapshot.settings.keeps_partitions = true;
    assert_null(hold_with_partition("UP", NULL));
}

TEST(only_a_static_cloud_node_under_a_persons_maint_reservation_is_a_hazard)
{
    fake_cluster_create();
    fake_node("q-st-cr-1", "IDLE+CLOUD");
    fake_node("q-dy-cr-1", "IDLE+CLOUD");
    fake_node("q-st-cr-2", "IDLE");
    fake_reservation("pcluster-own", "q-st-cr-1");
    fake_reservation("plain", "q-st-cr-1")->maint = false;
    fake_reservation("over", "q-st-cr-1")->end = fake_cluster.snapshot.now;
    fake_reservation("others", "q-dy-cr-1,q-st-cr-2");
    assert_int_equal(fake_look(0)->cases.count, 0);
    fake_reservation("soon", "q-st-cr-1")->start += 3600;
    const struct pg_case *found = fake_case(0, "maint-reservation", "q-st-cr-1");
    assert_true(found->due);
    assert_contains(found->evidence, "soon will hold");
}

TEST(reservations_meet_only_on_one_node_at_one_time_or_when_one_repeats)
{
    fake_cluster_create();
    fake_node(STATIC_NODE, "IDLE+CLOUD");
    fake_node("c1", "IDLE");
    fake_node("c2", "IDLE");
    fake_reservation("beside", "c1");
    fake_reservation("apart", "c2");
    fake_reservation("work", STATIC_NODE ",c1");
    struct pg_reservation *guests = fake_reservation("guests", "c1");
    *guests =
        (struct pg_reservation){"guests", "c1", guests->end, guests->end + 1, .overlap = true};
    const struct pg_case *found = fake_case(0, "maint-reservation", STATIC_NODE);
    assert_string_equal(pg_join(pool, found->reservations, ","), "beside,work");
    assert_null(found->hold);
    guests->repeats = true;
    assert_contains(fake_case(0, "maint-reservation", STATIC_NODE)->hold, "guests has OVERLAP");
}

static bool loops_at(struct pg_node *node, const char *address)
{
    node->address = address;
    return fake_case(GRACE_S, "replacement-loop", STATIC_NODE)->due;
}

TEST(a_loop_takes_two_new_addresses_with_no_new_slurmd)
{
    fake_cluster_create();
    struct pg_node *node = fake_node(STATIC_NODE, "DOWN+CLOUD+MAINTENANCE+RESERVED+NOT_RESPONDING");
    node->reason = "Static node maintenance: unhealthy node is being replaced : Not responding";
    assert_null(fake_case(0, "replacement-loop", STATIC_NODE));
    fake_reservation("work", STATIC_NODE);
    assert_false(loops_at(node, "a") || loops_at(node, STATIC_NODE) || loops_at(node, "b") ||
                 loops_at(node, "b"));
    node->slurmd_started++;
    assert_false(loops_at(node, "c") || loops_at(node, "d"));
    assert_true(loops_at(node, "e"));
}

/*
 * Makes the journal from a list, and looks. In "1x 2o 2s 3r 3O" a pilot fails on c1, one starts on
 * c2 and ends as a short run, one must not run on c3, and one of another source starts there.
 * "1u" is a failure that does not blame the node.
 */
static const struct pg_case *black_hole_after(const char *launches, const char *node)
{
    struct pg_text lines = {.pool = pool};
    pg_strings events = pg_split(pool, launches, ' ');
    int job = 0;
    for (size_t i = 0; i < events.count; i++) {
        char kind = events.items[i][1];
        job += kind != 's';
        pg_text_format(&lines,
                       "{\"v\":1,\"time\":%zu,\"job_id\":%d,\"node\":\"c%c\",\"profile\":\"p\","
                       "\"uid\":%d,\"mode\":\"enforce\",%s\"event\":\"%s}\n",
                       1800000000 + i, job, events.items[i][0], kind == 'O' ? 2 : 1,
                       kind == 'x' || kind == 's' ? "\"blames_node\":1," : "",
                       kind == 'x' || kind == 'u'
                           ? "launch\",\"outcome\":\"refused\",\"reason\":\"bind-missing\""
                       : kind == 'r'
                           ? "launch\",\"outcome\":\"refused\",\"reason\":\"state-running\""
                       : kind == 's' ? "end\",\"outcome\":\"ended-early\",\"reason\":\"short-run\""
                                     : "launch\",\"outcome\":\"allowed\"");
    }
    scratch_file("data/journal.jsonl", pg_text_string(&lines));
    fake_cluster.snapshot.streaks = (pg_streaks){0};
    struct pg_error error;
    assert_true(
        pg_streaks_load(pool, scratch_path("data"), 0, &fake_cluster.snapshot.streaks, &error));
    fake_look(0);
    return fake_case(GRACE_S, BLACK_HOLE, node);
}

static void open_with_three_nodes(void)
{
    fake_cluster_create();
    fake_node("c1", "IDLE");
    fake_node("c2", "IDLE");
    fake_node("c3", "IDLE");
}

TEST(a_failure_that_blames_no_node_neither_makes_a_streak_nor_breaks_one)
{
    open_with_three_nodes();
    assert_null(black_hole_after("1u 2o 1u 1u", "c1"));
    assert_non_null(black_hole_after("1x 2o 1u 2u 1x 1x", "c1"));
}

TEST(a_black_hole_fails_before_and_after_its_source_starts_elsewhere)
{
    open_with_three_nodes();
    assert_true(black_hole_after("1x 1x 2o 1x", "c1")->due);
    assert_true(black_hole_after("1o 1s 2o 1o 1s 1o 1s", "c1")->due);
    assert_false(black_hole_after("1x 1x 1x 2o", "c1")->due);
}

TEST(a_bad_source_is_no_black_hole)
{
    static const char *const stories[] = {"2o 1x 1x 1x", "1x 2o 1x",       "1x 2o 1x 1x 1o",
                                          "1x 2O 1x 1x", "1x 2o 2s 1x 1x", "1x 2o 1x 1x 2x",
                                          "1r 2o 1r 1r"};
    open_with_three_nodes();
    for (size_t i = 0; i < PG_COUNT(stories); i++)
        assert_null(black_hole_after(stories[i], "c1"));
}

TEST(drains_are_capped_and_a_resumed_node_starts_afresh)
{
    const char *launches = "1x 2x 3o 1x 2x 1x 2x";
    open_with_three_nodes();
    assert_null(black_hole_after(launches, "c1")->hold);
    assert_contains(fake_case(0, BLACK_HOLE, "c2")->hold, "enough nodes");
    fake_node("c1", "IDLE+DRAIN")->reason = "pilotguard: " BLACK_HOLE;
    assert_contains(fake_case(0, BLACK_HOLE, "c2")->hold, "enough nodes");

    fake_node("c1", "IDLE")->reason = NULL;
    assert_null(black_hole_after(launches, "c1"));
    assert_true(black_hole_after(pg_format(pool, "%s 1x", launches), "c1")->due);
}

TEST(a_saved_look_reads_back_whole)
{
    open_with_three_nodes();
    black_hole_after("1x 1x 2o 1x", "c1");
    fake_node("d1", DEAD_DYNAMIC)->reason = "caf\xc3\xa9 \"x\"";
    fake_completing_job(7, "d1");
    fake_reservation("r", "d1");
    fake_cluster.limits = fake_look(0)->limits;

    const char *text = pg_look_encode(pool, &fake_cluster);
    struct pg_error error;
    assert_true(pg_look_decode(pool, text, &fake_cluster, &error));
    assert_string_equal(pg_look_encode(pool, &fake_cluster), text);
    assert_contains(fake_finding("zombie-node", "d1")->hold, "caf\xc3\xa9 \"x\"");
    assert_true(fake_case(0, BLACK_HOLE, "c1")->due);
}

/* Most keys are made from the names of C members, so a rename could change one unnoticed. */
TEST(stored_keys_are_those_of_version_1)
{
    static const char stored[] =
        "{'version':1,'snapshot':{'now':9,'settings':{'started':1,'slurmd_timeout':2,"
        "'kill_wait':3,'unkillable_timeout':4,'epilog_timeout':5},"
        "'nodes':[],'jobs':[],'partitions':[],'reservations':[],'streaks':[]},"
        "'memory':{'cluster':'main','sightings':[{'reason':'r','node':'n','key':'k','since':1,"
        "'tried':true,'looks':2,'signs':3,'last_sign':4,'address':'a'}],"
        "'treatments':[{'subject':'s','time':5}]},"
        "'limits':{'grace':6,'most_dead':7,'cooldown':8}}";
    char *text = pg_copy(pool, stored);
    for (char *at = text; *at; at++)
        if (*at == '\'')
            *at = '"';
    struct pg_look look;
    struct pg_error error;
    assert_true(pg_look_decode(pool, text, &look, &error));
    json_t *written = json_loads(pg_look_encode(pool, &look), 0, NULL);
    assert_string_equal(pg_doctor_json_line(pool, written), pg_concat(pool, text, "\n"));
}

RUN(CASE(stored_keys_are_those_of_version_1),
    CASE(a_power_down_is_stuck_only_while_it_waits_for_nothing_but_an_epilog),
    CASE(a_node_that_is_being_woken_or_is_out_of_service_is_no_lost_capacity),
    CASE(a_placed_node_is_probed_again_only_after_its_slurmd_restarts_or_a_delete),
    CASE(a_reconfigure_never_undoes_a_partition_set_or_made_by_hand),
    CASE(only_a_static_cloud_node_under_a_persons_maint_reservation_is_a_hazard),
    CASE(reservations_meet_only_on_one_node_at_one_time_or_when_one_repeats),
    CASE(a_loop_takes_two_new_addresses_with_no_new_slurmd),
    CASE(a_failure_that_blames_no_node_neither_makes_a_streak_nor_breaks_one),
    CASE(a_black_hole_fails_before_and_after_its_source_starts_elsewhere),
    CASE(a_bad_source_is_no_black_hole), CASE(drains_are_capped_and_a_resumed_node_starts_afresh),
    CASE(a_saved_look_reads_back_whole))
