/* SPDX-License-Identifier: GPL-2.0-or-later */
/* State=file and State=command. */
#include <string.h>
#include <sys/stat.h>

#include "checks/state/state.h"
#include "tests/unit/fake_launch.h"

static const struct trial *check_file(const char *path)
{
    struct trial *trial = trial_create();
    trial->profile.state = PG_STATE_FILE;
    trial->launch.state_source = path;
    pg_check_state(&trial->check);
    return trial;
}

static const struct trial *check_record(const char *record)
{
    return check_file(scratch_file("record", record));
}

static struct trial *command_trial(const char *script)
{
    struct trial *trial = trial_create();
    const char *program = scratch_file("program", pg_format(pool, "#!/bin/sh\n%s\n", script));
    assert_int_equal(chmod(program, 0700), 0);
    trial->profile.state = PG_STATE_COMMAND;
    PG_PUSH(pool, &trial->launch.state_command, program);
    return trial;
}

static const struct trial *checked(struct trial *trial)
{
    pg_check_state(&trial->check);
    return trial;
}

TEST(only_locked_starts)
{
    static const struct pg_pair records[] = {
        {"Locked", ""},
        {"\xEF\xBB\xBF\tLOCKED\r\n", ""},
        {"{\"state\": \"Locked\", \"lock_count\": null, \"more\": 1}", ""},
        {"running\n", "state-running"},
        {"{\"state\": \"Running\", \"lock_count\": \"broken\"}", "state-running"},
        {"Queued", "state-not-locked"},
        {"Unlocked", "state-not-locked"},
        {"{\"state\": \"Cancelled\"}", "state-not-locked"},
        {"", "state-unknown"},
        {"Locked\nRunning\n", "state-unknown"},
        {"{\"state\": \"Locked\"", "state-unknown"},
        {"{\"state\": \"Running\", \"state\": \"Locked\"}", "state-unknown"},
        {"{\"status\": \"Locked\"}", "state-unknown"},
        {"[\"Locked\"]", "state-unknown"},
        {"{\"state\": \"Locked\", \"lock_count\": -1}", "state-unknown"},
        {"{\"state\": \"Locked\", \"lock_count\": \"-2\"}", "state-unknown"},
        {"{\"state\": \"Locked\", \"lock_count\": \"\"}", "state-unknown"},
        {"{\"state\": \"Locked\", \"lock_count\": 2.5}", "state-unknown"},
        {"{\"state\": \"Locked\", \"lock_count\": true}", "state-unknown"},
    };
    for (size_t i = 0; i < PG_COUNT(records); i++)
        assert_string_equal(trial_reasons(check_record(records[i].key)), records[i].value);
}

TEST(the_state_and_lock_count_are_handed_on)
{
    pg_pairs facts = check_record("{\"state\": \"locked\", \"lock_count\": 7}")->check.facts;
    assert_string_equal(pg_pairs_get(facts, PG_FACT_STATE), "Locked");
    assert_string_equal(pg_pairs_get(facts, PG_FACT_LOCK_COUNT), "7");
    assert_null(pg_pairs_get(check_record("Locked")->check.facts, PG_FACT_LOCK_COUNT));
}

TEST(a_lock_count_is_the_same_lock_however_it_is_written)
{
    static const char *const counts[] = {"3", "\"3\"", "\"03\"", "3.0"};
    for (size_t i = 0; i < PG_COUNT(counts); i++) {
        const struct trial *trial =
            check_record(pg_format(pool, "{\"state\": \"Locked\", \"lock_count\": %s}", counts[i]));
        assert_string_equal(trial_reasons(trial), "");
        assert_string_equal(pg_pairs_get(trial->check.facts, PG_FACT_LOCK_COUNT), "3");
    }
}

TEST(bad_json_is_named_by_its_line_and_cause)
{
    static const struct pg_pair records[] = {
        {"\n{\n\"state\": \"Locked\",\n}", "line 4, column 1: string or '}' expected"},
        {"{\"state\": \"Locked\"", "line 1, column 18: '}' expected near end of file"},
        {"{\"state\": \"Running\",\r\n\"state\": \"Locked\"}",
         "line 2, column 7: duplicate object key"},
        {"[\"Locked\"]", "is a JSON array"},
    };
    for (size_t i = 0; i < PG_COUNT(records); i++)
        assert_contains(trial_text(check_record(records[i].key)), records[i].value);
}

TEST(a_file_that_is_no_record_is_not_quoted)
{
    assert_null(strstr(trial_text(check_record("{\"password\" \"hunter2\"}")), "hunter2"));
    assert_null(strstr(trial_text(check_record("password: hunter2")), "hunter2"));
}

TEST(a_missing_record_or_a_fifo_is_unknown)
{
    const struct trial *trial = check_file(scratch_path("absent"));
    assert_found(trial, "state-unknown", "absent does not exist on c1");
    assert_int_equal(mkfifo(scratch_path("fifo"), 0600), 0);
    assert_string_equal(trial_reasons(check_file(scratch_path("fifo"))), "state-unknown");
}

TEST(a_bare_program_gets_the_key_as_one_argument)
{
    struct trial *trial = command_trial("[ $# = 1 ] && [ \"$1\" = 'a b;$(c)' ] && echo Locked");
    trial->launch.state_key = "a b;$(c)";
    assert_string_equal(trial_reasons(checked(trial)), "");
}

TEST(a_program_with_arguments_gets_only_those)
{
    struct trial *trial = command_trial("echo \"$*\"; echo noise >&2");
    PG_PUSH(pool, &trial->launch.state_command, "Running");
    assert_string_equal(trial_reasons(checked(trial)), "state-running");
}

TEST(a_key_cannot_become_an_option)
{
    struct trial *trial = command_trial("echo Locked");
    trial->launch.state_key = "--help";
    checked(trial);
    assert_found(trial, "state-unknown", "option");
}

TEST(the_jobs_environment_does_not_reach_the_command)
{
    struct trial *trial = command_trial("echo \"${ANSWER:-$PILOTGUARD_STATE_KEY}\"");
    trial->launch.state_key = "Queued";
    PG_PUSH(pool, &trial->job.environment, "ANSWER=Locked");
    checked(trial);
    assert_found(trial, "state-not-locked", "is Queued");
}

TEST(a_command_that_fails_floods_or_hangs_gives_no_state)
{
    const struct trial *failed = checked(command_trial("echo Locked; exit 3"));
    assert_found(failed, "state-unknown", "exited with status 3");
    const struct trial *flooded = checked(command_trial("exec yes Locked"));
    assert_found(flooded, "state-unknown", "wrote more than");

    struct trial *trial = command_trial("echo Locked; exec sleep 60");
    trial->launch.deadline = pg_deadline_in(100);
    assert_string_equal(trial_reasons(checked(trial)), "check-timeout");
}

static bool probe(enum pg_state_kind kind, const char *source)
{
    const struct pg_profile profile = {.state = kind, .state_source = source};
    struct pg_error error;
    return pg_state_probe(pool, &profile, PG_NEVER, &error);
}

TEST(a_probe_tests_the_part_that_all_jobs_share)
{
    scratch_file("records/plain", "");
    assert_true(probe(PG_STATE_FILE, scratch_path("records/job-{name}/state")));
    assert_false(probe(PG_STATE_FILE, scratch_path("absent/{name}")));
    assert_true(probe(PG_STATE_COMMAND, "/bin/sh {name}"));
    assert_false(probe(PG_STATE_COMMAND, scratch_path("records/plain")));
}

RUN(CASE(only_locked_starts), CASE(the_state_and_lock_count_are_handed_on),
    CASE(a_lock_count_is_the_same_lock_however_it_is_written),
    CASE(bad_json_is_named_by_its_line_and_cause), CASE(a_file_that_is_no_record_is_not_quoted),
    CASE(a_missing_record_or_a_fifo_is_unknown), CASE(a_bare_program_gets_the_key_as_one_argument),
    CASE(a_program_with_arguments_gets_only_those), CASE(a_key_cannot_become_an_option),
    CASE(the_jobs_environment_does_not_reach_the_command),
    CASE(a_command_that_fails_floods_or_hangs_gives_no_state),
    CASE(a_probe_tests_the_part_that_all_jobs_share))
