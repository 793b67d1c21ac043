/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The launch protocol under seeded faults. `./run simulate 1 SEED` traces a schedule that fails. */
#include "tests/simulation/simulation.h"
#include "unit.h"

#define SCHEDULES 4000
#define NODES 5000

TEST(the_promises_hold_through_thousands_of_schedules_of_every_kind)
{
    unsigned seen[SIM_OUTCOMES] = {0};
    for (unsigned seed = 1; seed <= SCHEDULES; seed++) {
        struct sim_result result = sim_run_schedule((struct sim_options){.seed = seed});
        for (size_t outcome = 0; outcome < SIM_OUTCOMES; outcome++) {
            if (outcome < SIM_BROKEN_PROMISES && result.outcomes[outcome])
                fail_msg("seed %u: %s", seed, sim_outcome_names[outcome]);
            seen[outcome] += result.outcomes[outcome] > 0;
        }
    }
    for (size_t outcome = SIM_STARTED; outcome < SIM_OUTCOMES; outcome++)
        if (seen[outcome] < SCHEDULES / 100)
            fail_msg("only %u schedules had a pilot that %s", seen[outcome],
                     sim_outcome_names[outcome]);
}

TEST(a_seed_gives_the_same_schedule_every_time)
{
    for (uint64_t seed = 1; seed <= 20; seed++) {
        struct sim_result one = sim_run_schedule((struct sim_options){.seed = seed});
        struct sim_result other = sim_run_schedule((struct sim_options){.seed = seed});
        assert_memory_equal(&one, &other, sizeof one);
    }
}

/* The first test shows that these very schedules pass with the safeguard. */
static bool is_found_without(enum sim_safeguard safeguard, enum sim_outcome outcome)
{
    for (uint64_t seed = 1; seed <= SCHEDULES; seed++)
        if (sim_run_schedule((struct sim_options){seed, .without = safeguard}).outcomes[outcome])
            return true;
    return false;
}

TEST(without_the_saved_ledger_a_job_and_a_lock_start_twice)
{
    assert_true(is_found_without(SIM_SAVED_LEDGER, SIM_JOB_STARTED_TWICE));
    assert_true(is_found_without(SIM_SAVED_LEDGER, SIM_LOCK_STARTED_TWICE));
}

TEST(without_the_nodes_note_of_a_start_a_job_starts_twice)
{
    assert_true(is_found_without(SIM_NOTE_OF_START, SIM_JOB_STARTED_TWICE));
}

TEST(without_delivery_before_the_end_is_reported_a_job_starts_twice)
{
    assert_true(is_found_without(SIM_DELIVERY_BEFORE_END, SIM_JOB_STARTED_TWICE));
}

TEST(without_the_start_claim_a_job_starts_twice_despite_claim_dir)
{
    assert_true(is_found_without(SIM_START_CLAIM, SIM_JOB_STARTED_TWICE));
}

TEST(without_the_launch_id_a_verdict_is_counted_twice)
{
    assert_true(is_found_without(SIM_LAUNCH_ID, SIM_VERDICT_COUNTED_TWICE));
}

TEST(without_the_submit_id_a_verdict_goes_into_another_job)
{
    assert_true(is_found_without(SIM_SUBMIT_ID, SIM_OTHER_JOB_TAGGED));
}

TEST(without_allowing_for_a_slow_clock_a_start_leaves_no_mark)
{
    assert_true(is_found_without(SIM_CLOCK_LEAD, SIM_MARK_MISSING));
}

TEST(without_doubting_what_an_earlier_controller_said_a_verdict_goes_into_another_job)
{
    assert_true(is_found_without(SIM_CONTROL_SINCE, SIM_OTHER_JOB_TAGGED));
}

TEST(without_telling_a_holder_from_a_job_with_its_id_a_good_pilot_is_refused)
{
    assert_true(is_found_without(SIM_RIVAL, SIM_GOOD_PILOT_REFUSED));
}

TEST(without_the_outbox_a_verdict_is_lost)
{
    assert_true(is_found_without(SIM_OUTBOX, SIM_VERDICT_LOST));
}

TEST(without_asking_the_ledger_a_steps_other_nodes_refuse_a_good_pilot)
{
    assert_true(is_found_without(SIM_ASKING_LEDGER, SIM_GOOD_PILOT_REFUSED));
}

TEST(five_thousand_nodes_deliver_after_an_outage_and_not_all_at_once)
{
    struct sim_result result = sim_run_outage((struct sim_options){.seed = 1}, NODES);
    assert_true(sim_promises_hold(&result));
    assert_int_equal(result.outcomes[SIM_STARTED_UNANSWERED], NODES);
    assert_between(result.busiest_second, 1, NODES / 2);
}

TEST(without_random_pauses_all_nodes_come_back_in_one_second)
{
    const unsigned nodes = 200;
    struct sim_options options = {.seed = 1, .without = SIM_RANDOM_PAUSES};
    assert_true(sim_run_outage(options, nodes).busiest_second >= nodes);
}

RUN(CASE(the_promises_hold_through_thousands_of_schedules_of_every_kind),
    CASE(a_seed_gives_the_same_schedule_every_time),
    CASE(without_the_saved_ledger_a_job_and_a_lock_start_twice),
    CASE(without_the_nodes_note_of_a_start_a_job_starts_twice),
    CASE(without_delivery_before_the_end_is_reported_a_job_starts_twice),
    CASE(without_the_start_claim_a_job_starts_twice_despite_claim_dir),
    CASE(without_the_launch_id_a_verdict_is_counted_twice),
    CASE(without_the_submit_id_a_verdict_goes_into_another_job),
    CASE(without_allowing_for_a_slow_clock_a_start_leaves_no_mark),
    CASE(without_doubting_what_an_earlier_controller_said_a_verdict_goes_into_another_job),
    CASE(without_telling_a_holder_from_a_job_with_its_id_a_good_pilot_is_refused),
    CASE(without_the_outbox_a_verdict_is_lost),
    CASE(without_asking_the_ledger_a_steps_other_nodes_refuse_a_good_pilot),
    CASE(five_thousand_nodes_deliver_after_an_outage_and_not_all_at_once),
    CASE(without_random_pauses_all_nodes_come_back_in_one_second))
