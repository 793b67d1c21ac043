/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The recorder with its real thread and files, and a disk that hangs on demand. */

#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/history/journal_read.h"
#include "core/queue_protocol.h"
#include "job_submit/recorder.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/random.h"
#include "store/status.h"
#include "unit.h"

#define THREADS 4
#define EACH 500
#define REFUSALS "decisions\topt-in\tenforce\tlaunch\trefused\ttoken-missing"

static struct pg_recorder *recorder;
static struct pg_config *config;
static atomic_bool disk_hangs, reading_hangs, reading_is_slow, writer_is_stuck;
static atomic_int errors_logged;
static _Atomic time_t in_control_since, backup_in_control_since;

/* Takes the place of libc's. */
int fsync(int fd)
{
    (void)fd;
    while (disk_hangs) {
        writer_is_stuck = true;
        pg_deadline_pause(PG_NEVER, 5);
    }
    return 0;
}

/* Likewise. The ledger is read with it. */
char *fgets(char *line, int size, FILE *file) /* NOLINT(*-parameter-name) */
{
    while (reading_hangs)
        pg_deadline_pause(PG_NEVER, 5);
    if (reading_is_slow)
        pg_deadline_pause(PG_NEVER, 50);
    return fgets_unlocked(line, size, file);
}

/* The queue worker is not built for this test, so the recorder complains that it cannot start. */
static void count_errors(enum pg_log_level level, const char *line)
{
    errors_logged += level == PG_LOG_ERROR && !pg_after(line, PG_QUEUE_PROGRAM ":");
}

static time_t control_since(void)
{
    return in_control_since;
}

static time_t backup_control_since(void)
{
    return backup_in_control_since;
}

static void start_controller(const char *data_dir, time_t (*since)(void))
{
    config = pg_config_default(pool);
    config->data_dir = scratch_path(data_dir);
    errors_logged = 0;
    recorder = pg_recorder_create(
        &(struct pg_recorder_setup){count_errors, scratch_path("state"), since, "slurm.conf"});
    pg_recorder_configure(recorder, config, &(struct pg_health){0}, 0);
}

static void start(void)
{
    in_control_since = 1;
    start_controller("data", control_since);
}

static void start_standby(void)
{
    backup_in_control_since = 0;
    start_controller("backup", backup_control_since);
}

static struct pg_decision submit(struct pg_pool *scratch, struct pg_job job, bool observe)
{
    job.user_id = job.user_id == PG_NO_VAL ? 1000 : job.user_id;
    struct pg_request request = {.config = config, .job = &job, .now = time(NULL)};
    struct pg_decision decision = {.profile = pg_config_profile(config, PG_OPT_IN_PROFILE),
                                   .tag = {.profile = PG_OPT_IN_PROFILE, .observe = observe}};
    decision.submission = pg_format(scratch, "%016" PRIx64, pg_recorder_next_submission(recorder));
    pg_pairs_add(scratch, &decision.edits, PG_EDIT_ENV "PASSWORD", "secret edit");
    pg_recorder_steer(recorder, scratch, &request, true, &decision);
    pg_recorder_submission(recorder, scratch, &request, &decision);
    return decision;
}

static struct pg_report report_of(uint32_t job_id, bool starts)
{
    return (struct pg_report){.message = {.launch = pg_random(),
                                          .job = job_id,
                                          .job_id = job_id,
                                          .node = "c1",
                                          .starts = starts,
                                          .user_id = 1000},
                              .tag.profile = PG_OPT_IN_PROFILE};
}

/* As a node does, it asks again while the recorder is loading. */
static enum pg_answer answer_to(struct pg_report report)
{
    enum pg_answer answer;
    while (
        (answer = pg_recorder_report(recorder, pool, config, &report, time(NULL)).reply.answer) ==
        PG_ANSWER_AGAIN)
        pg_deadline_pause(PG_NEVER, 5);
    return answer;
}

static enum pg_answer ask_to_start(uint32_t job_id)
{
    struct pg_report report = report_of(job_id, true);
    report.message.asks = true;
    return answer_to(report);
}

static void fail_pilots(uint32_t count, bool observe)
{
    for (uint32_t job_id = 1; job_id <= count; job_id++) {
        struct pg_report report = report_of(job_id, observe);
        report.tag.observe = observe;
        report.tag.reason = "token-missing";
        assert_int_equal(answer_to(report), PG_ANSWER_TAKEN);
    }
}

static const char *journal(void)
{
    struct pg_file file;
    struct pg_error error;
    assert_true(
        pg_file_read(pool, scratch_path("data/" PG_JOURNAL_FILE), 32 * PG_MIB, &file, &error));
    return file.bytes;
}

static void count_line(const struct pg_journal_entry *record, void *count)
{
    *(uint64_t *)count += record->submission != NULL;
}

static uint64_t submissions_written(void)
{
    uint64_t count = 0;
    struct pg_error error;
    struct pg_journal_query query = {.visit = count_line, .context = &count};
    assert_true(pg_journal_read(pool, config->data_dir, &query, &error));
    assert_int_equal(query.damaged, 0);
    return count;
}

static uint64_t saved_counter(const char *key)
{
    struct pg_counters counters = {0};
    struct pg_error error;
    assert_true(
        pg_status_load(pool, config->data_dir, &(struct pg_status){.counters = &counters}, &error));
    uint64_t value = pg_counters_get(&counters, key);
    pg_pool_clear(&counters.pool);
    return value;
}

TEST(the_journal_holds_the_job_and_none_of_its_secrets)
{
    start();
    struct pg_job job = pg_job_unset();
    job.name = "pilot-1";
    job.comment = pg_format(pool, "%05000d", 0);
    job.time_limit = 60;
    job.script = "secret script";
    PG_PUSH(pool, &job.argv, "secret argument");
    PG_PUSH(pool, &job.environment, "TOKEN=secret");
    PG_PUSH(pool, &job.spank_job_env, "OPTION=secret");
    submit(pool, job, false);
    pg_recorder_destroy(recorder);

    assert_contains(journal(), "\"name\":\"pilot-1\",\"time_limit\":\"60\"");
    assert_contains(journal(), "000...\"");
    assert_contains(journal(), "environment.PASSWORD");
    assert_null(strstr(journal(), "secret"));
    assert_int_equal(errors_logged, 0);
}

static void *submit_many(void *unused)
{
    struct pg_pool scratch = {0};
    for (int i = 0; i < EACH; i++) {
        submit(&scratch, pg_job_unset(), false);
        pg_recorder_latency(recorder, true, 3000);
        pg_pool_clear(&scratch);
    }
    return unused;
}

TEST(concurrent_submissions_each_get_one_line_and_one_count)
{
    start();
    pthread_t threads[THREADS];
    for (size_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, submit_many, NULL);
    for (size_t i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    uint64_t all = (uint64_t)THREADS * EACH;
    /* On a busy machine the writer may need longer than pg_recorder_destroy waits. */
    pg_deadline deadline = pg_deadline_in(PG_MINUTE);
    const char *key = "decisions\topt-in\tenforce\tsubmit\tallowed\tnone";
    while ((access(scratch_path("data/" PG_STATUS_FILE), F_OK) < 0 || saved_counter(key) < all) &&
           pg_deadline_pause(deadline, 50))
        continue;
    pg_recorder_destroy(recorder);

    assert_int_equal(submissions_written(), all);
    assert_int_equal(saved_counter(key), all);
    assert_int_equal(saved_counter("latency\tpilot\t5000"), all);
}

TEST(a_hung_disk_drops_and_counts_lines_of_the_user_who_floods_while_back_off_goes_on)
{
    const uint64_t flood = 30000;
    writer_is_stuck = false;
    disk_hangs = true;
    start();
    while (!writer_is_stuck)
        pg_deadline_pause(PG_NEVER, 1);
    for (uint64_t i = 0; i < flood / EACH; i++)
        submit_many(NULL);
    fail_pilots(3, false);
    assert_int_equal(submit(pool, pg_job_unset(), false).notices.count, 1);
    pg_recorder_configure(recorder, config, &(struct pg_health){0}, 0);
    assert_int_equal(errors_logged, 1);
    struct pg_job anothers = pg_job_unset();
    anothers.user_id = 1001;
    anothers.name = "another's";
    submit(pool, anothers, false);

    disk_hangs = false;
    for (pg_deadline end = pg_deadline_in(PG_MINUTE); pg_deadline_pause(end, 20);)
        if (access(scratch_path("data/" PG_STATUS_FILE), F_OK) == 0 &&
            saved_counter(PG_COUNTER_DROPPED))
            break;
    pg_recorder_destroy(recorder);
    assert_between(saved_counter(PG_COUNTER_DROPPED), 1, flood);
    assert_between(saved_counter(PG_COUNTER_DROPPED) + submissions_written(), flood + 2, flood + 5);
    assert_int_equal(saved_counter("decisions\topt-in\tenforce\tsubmit\tallowed\tnone"), flood + 2);
    assert_int_equal(saved_counter(REFUSALS), 3);
    assert_contains(journal(), "another's");
}

TEST(counters_and_back_off_outlive_the_process)
{
    start();
    fail_pilots(3, false);
    pg_recorder_destroy(recorder);
    start();
    fail_pilots(1, false);
    struct pg_decision decision = submit(pool, pg_job_unset(), false);
    pg_recorder_destroy(recorder);

    assert_int_equal(decision.backoff_s, 60);
    assert_contains(journal(), "\"delay\":60");
    assert_int_equal(saved_counter(REFUSALS), 4);
}

TEST(a_standby_writes_nothing)
{
    start_standby();
    pg_recorder_latency(recorder, true, 3000);
    pg_recorder_destroy(recorder);
    assert_int_equal(access(scratch_path("backup"), F_OK), -1);
    assert_int_equal(access(scratch_path("state"), F_OK), -1);
}

TEST(a_backup_with_its_own_data_dir_takes_over_back_off_counters_and_starts)
{
    start_standby();
    struct pg_recorder *backup = recorder;
    struct pg_config *backup_config = config;
    start();
    assert_int_equal(ask_to_start(100), PG_ANSWER_TAKEN);
    fail_pilots(3, false);
    pg_recorder_destroy(recorder);

    recorder = backup;
    config = backup_config;
    backup_in_control_since = 2;
    assert_int_equal(ask_to_start(100), PG_ANSWER_STARTED);
    fail_pilots(1, false);
    struct pg_decision decision = submit(pool, pg_job_unset(), false);
    pg_recorder_destroy(recorder);
    assert_int_equal(decision.backoff_s, 60);
    assert_int_equal(saved_counter(REFUSALS), 4);
}

static void await_saved_refusals(uint64_t count)
{
    for (pg_deadline end = pg_deadline_in(PG_MINUTE);
         access(pg_format(pool, "%s/" PG_STATUS_FILE, config->data_dir), F_OK) < 0 ||
         saved_counter(REFUSALS) != count;)
        assert_true(pg_deadline_pause(end, 10));
}

TEST(a_backup_that_takes_control_again_goes_on_from_what_the_primary_did_meanwhile)
{
    start_standby();
    struct pg_recorder *backup = recorder;
    struct pg_config *backup_config = config;
    backup_in_control_since = 1;
    assert_int_equal(ask_to_start(100), PG_ANSWER_TAKEN);
    fail_pilots(1, false);
    await_saved_refusals(1);
    backup_in_control_since = 0;

    start();
    assert_int_equal(ask_to_start(101), PG_ANSWER_TAKEN);
    fail_pilots(3, false);
    pg_recorder_destroy(recorder);

    recorder = backup;
    config = backup_config;
    backup_in_control_since = 3;
    assert_int_equal(ask_to_start(101), PG_ANSWER_STARTED);
    assert_int_equal(ask_to_start(100), PG_ANSWER_STARTED);
    struct pg_decision decision = submit(pool, pg_job_unset(), false);
    pg_recorder_destroy(recorder);
    assert_int_equal(decision.backoff_s, 30);
    assert_int_equal(saved_counter(REFUSALS), 4);
}

/* Written by that release's own code, at a time so late that nothing in it has expired. */
static const char first_release_status[] =
    "format=pilotguard-status 1|saved_at=4000000000|config_broken=0|policy_broken=0|"
    "policy_skipped=0|policy_hash=0|policy_loaded_at=0|"
    "counter=3 decisions\topt-in\tenforce\tlaunch\trefused\ttoken-missing|"
    "counter=1 decisions\topt-in\tenforce\tlaunch\tallowed\tnone|counter=5 dropped|"
    "counter=6 policy-failures|counter=7 latency\tpilot\t5000|source.id=4737208267997432114|"
    "source.user_id=1000|source.failures=3|source.delay=30|source.observe=0|"
    "source.forget_at=4000003630|source.failed_at=4000000000|source.failed_job=3|"
    "source.succeeded_at=0|source.profile=opt-in|source.captures=|source.reason=token-missing|"
    "source.node=c1|source.trial=4 622196071078716224 4000000062|"
    "source.failed_node=622199369613600857|source|";

TEST(the_status_that_the_first_release_left_in_data_dir_is_taken_over_whole)
{
    struct pg_error error;
    char *bytes = pg_copy(pool, first_release_status);
    for (char *bar; (bar = strrchr(bytes, '|'));)
        *bar = '\0';
    assert_true(pg_file_replace(pool, scratch_file("data/" PG_STATUS_FILE, ""), bytes,
                                strlen(first_release_status), 0640, &error));
    start();
    struct pg_decision decision = submit(pool, pg_job_unset(), false);
    pg_recorder_destroy(recorder);
    assert_int_equal(decision.backoff_s, 30);

    struct pg_file file;
    assert_true(pg_file_read(pool, scratch_path("state/" PG_STATUS_FILE), PG_MIB, &file, &error));
    pg_strings saved = {0};
    for (size_t at = 0; at < file.length; at += strlen(file.bytes + at) + 1)
        PG_PUSH(pool, &saved, file.bytes + at);
    /* A number that is 0 is left out, and read as 0. */
    pg_strings items = pg_split(pool, first_release_status, '|');
    PG_EACH (item, items)
        if (!pg_after(*item, "saved_at=") && !pg_ends_with(*item, "=0") &&
            !pg_strings_have(saved, *item))
            fail_msg("%s was lost", *item);
}

TEST(a_state_folder_that_hangs_is_answered_for_from_memory_and_loses_nothing)
{
    start();
    assert_int_equal(ask_to_start(100), PG_ANSWER_TAKEN);
    pg_recorder_destroy(recorder);

    reading_hangs = disk_hangs = true;
    start();
    enum pg_answer first = ask_to_start(101);
    enum pg_answer second = ask_to_start(101);
    reading_hangs = disk_hangs = false;
    pg_recorder_destroy(recorder);
    assert_int_equal(first, PG_ANSWER_TAKEN);
    assert_int_equal(second, PG_ANSWER_STARTED);

    start();
    assert_int_equal(ask_to_start(100), PG_ANSWER_STARTED);
    assert_int_equal(ask_to_start(101), PG_ANSWER_STARTED);
    pg_recorder_destroy(recorder);
}

TEST(a_ledger_that_is_slow_to_read_is_waited_for_and_its_last_lock_is_still_held)
{
    struct pg_report report;
    start();
    for (uint32_t job_id = 1; job_id <= 100; job_id++) {
        report = report_of(job_id, true);
        report.message.asks = true;
        report.message.lock = job_id;
        assert_int_equal(answer_to(report), PG_ANSWER_TAKEN);
    }
    pg_recorder_destroy(recorder);

    reading_is_slow = true;
    start();
    report.message.launch = report.message.job = report.message.job_id = 101;
    enum pg_answer answer = answer_to(report);
    reading_is_slow = false;
    pg_recorder_destroy(recorder);
    assert_int_equal(answer, PG_ANSWER_CLAIMED);
}

TEST(a_full_state_folder_refuses_no_pilot_and_gets_the_start_once_there_is_room)
{
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, before.rlim_max});
    start();
    enum pg_answer first = ask_to_start(100);
    /* One complaint is about the status, and one about the ledger. */
    for (pg_deadline end = pg_deadline_in(PG_MINUTE); errors_logged < 2;)
        if (!pg_deadline_pause(end, 10))
            break;
    enum pg_answer second = ask_to_start(100);
    setrlimit(RLIMIT_FSIZE, &before);
    pg_recorder_destroy(recorder);
    assert_int_equal(errors_logged, 2);
    assert_int_equal(first, PG_ANSWER_TAKEN);
    assert_int_equal(second, PG_ANSWER_STARTED);

    start();
    assert_int_equal(ask_to_start(100), PG_ANSWER_STARTED);
    pg_recorder_destroy(recorder);
}

/* Only a lower bound on the time is asserted, which no slow machine can break. */
TEST(the_journal_waits_for_the_ledger_but_not_for_ever)
{
    scratch_file("state/launches.1/in-the-way", "");
    start();
    pg_deadline earliest = pg_deadline_in(PG_SECOND - 1);
    assert_int_equal(ask_to_start(100), PG_ANSWER_TAKEN);
    struct stat status;
    pg_deadline end = pg_deadline_in(PG_MINUTE);
    while (stat(scratch_path("data/" PG_JOURNAL_FILE), &status) < 0 && pg_deadline_pause(end, 10))
        continue;
    pg_millis early_by = pg_deadline_left_ms(earliest);
    bool came_unprompted = pg_deadline_left_ms(end);
    pg_recorder_destroy(recorder);
    assert_int_equal(early_by, 0);
    assert_true(came_unprompted);
    assert_contains(journal(), "\"job_id\":100");
}

TEST(a_damaged_status_is_logged_and_replaced)
{
    scratch_file("data/" PG_STATUS_FILE, "torn");
    start();
    submit(pool, pg_job_unset(), false);
    pg_recorder_destroy(recorder);
    assert_int_equal(errors_logged, 1);
    assert_int_equal(saved_counter("decisions\topt-in\tenforce\tsubmit\tallowed\tnone"), 1);
}

TEST(observe_mode_records_the_delay_and_changes_nothing)
{
    start();
    fail_pilots(3, true);
    struct pg_decision decision = submit(pool, pg_job_unset(), true);
    pg_recorder_destroy(recorder);

    assert_null(pg_pairs_get(decision.edits, "begin_time"));
    assert_int_equal(decision.notices.count, 0);
    assert_contains(journal(), "\"outcome\":\"would-refuse\"");
    assert_contains(journal(), "\"mode\":\"observe\",\"delay\":30");
}

TEST(a_pilot_that_begins_later_anyway_is_left_alone)
{
    start();
    fail_pilots(3, false);
    struct pg_job job = pg_job_unset();
    job.begin_time = (uint64_t)time(NULL) + 3600;
    struct pg_decision decision = submit(pool, job, false);
    pg_recorder_destroy(recorder);
    assert_null(pg_pairs_get(decision.edits, "begin_time"));
}

TEST(labels_stay_bounded_however_many_profiles_come_and_go)
{
    struct pg_counters counters = {0};
    for (int i = 0; i < PG_COUNTERS_MAX + 100; i++)
        pg_counters_count(pool, &counters,
                          &(struct pg_journal_entry){.profile = pg_format(pool, "p%d", i)}, 1);
    assert_int_equal(counters.list.count, PG_COUNTERS_MAX + 1);
    assert_int_equal(counters.list.items[PG_COUNTERS_MAX].value, 100);
    pg_pool_clear(&counters.pool);
}

/* Last, since its thread stays behind. */
TEST(stopping_does_not_wait_for_a_hung_disk)
{
    disk_hangs = true;
    start();
    pg_recorder_destroy(recorder);
    assert_int_equal(errors_logged, 1);
}

RUN(CASE(the_journal_holds_the_job_and_none_of_its_secrets),
    CASE(concurrent_submissions_each_get_one_line_and_one_count),
    CASE(a_hung_disk_drops_and_counts_lines_of_the_user_who_floods_while_back_off_goes_on),
    CASE(counters_and_back_off_outlive_the_process), CASE(a_standby_writes_nothing),
    CASE(a_backup_with_its_own_data_dir_takes_over_back_off_counters_and_starts),
    CASE(a_backup_that_takes_control_again_goes_on_from_what_the_primary_did_meanwhile),
    CASE(the_status_that_the_first_release_left_in_data_dir_is_taken_over_whole),
    CASE(a_state_folder_that_hangs_is_answered_for_from_memory_and_loses_nothing),
    CASE(a_ledger_that_is_slow_to_read_is_waited_for_and_its_last_lock_is_still_held),
    CASE(a_full_state_folder_refuses_no_pilot_and_gets_the_start_once_there_is_room),
    CASE(the_journal_waits_for_the_ledger_but_not_for_ever),
    CASE(a_damaged_status_is_logged_and_replaced),
    CASE(observe_mode_records_the_delay_and_changes_nothing),
    CASE(a_pilot_that_begins_later_anyway_is_left_alone),
    CASE(labels_stay_bounded_however_many_profiles_come_and_go),
    CASE(stopping_does_not_wait_for_a_hung_disk))
