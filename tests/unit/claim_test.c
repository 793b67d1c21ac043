/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Claims under races, crashes and lost replies, which this file's link and unlink bring about. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/path.h"
#include "checks/claim/claim_dir.h"
#include "checks/claim/claim_file.h"
#include "os/file.h"
#include "tests/unit/fake_launch.h"

#define FIRST_LIVE_JOB 100 /* those below it have left the queue */
#define NONE PG_NO_LOCK_COUNT
/* Placing a file takes these steps: fsync, link, unlink and, if it won, fsync. */
#define STEP_AFTER_LINK 3
#define STEP_OF_UNLINK (3 + 4 + 1) /* after a lost claim and a won gate */

static bool replies_get_lost, controller_is_silent;
static int steps_left; /* until the interruption; 0 for none */
static void (*interruption)(void);
static pid_t own_group;

static void step(void)
{
    /* A watcher inherits the count, but leads a process group of its own. */
    if (getpgrp() == own_group && steps_left && --steps_left == 0)
        interruption();
}

int link(const char *from, const char *to)
{
    step();
    int result = linkat(AT_FDCWD, from, AT_FDCWD, to, 0);
    if (replies_get_lost)
        errno = EEXIST;
    return replies_get_lost ? -1 : result;
}

int unlink(const char *name)
{
    step();
    return unlinkat(AT_FDCWD, name, 0);
}

int fsync(int fd)
{
    (void)fd;
    step();
    return 0;
}

static enum pg_queued job_is_queued(struct pg_pool *scratch, const struct pg_launch *launch,
                                    struct pg_holder holder)
{
    (void)scratch, (void)launch;
    uint32_t job_id = holder.job_id;
    if (controller_is_silent)
        return PG_QUEUED_UNKNOWN;
    return job_id >= FIRST_LIVE_JOB ? PG_QUEUED_YES : PG_QUEUED_NO;
}

static const char *folder;

static void fresh_folder(void)
{
    struct pg_error error;
    own_group = getpgrp();
    assert_int_equal(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    folder = scratch_path(pg_claim_file_nonce(pool));
    assert_true(pg_claim_dir_init(pool, &(struct pg_config){.claim_dir = folder}, &error));
}

static struct trial *launch_of(uint32_t job_id, long long lock_count)
{
    struct trial *trial = trial_create();
    trial->config.claim_dir = folder;
    trial->job.job_id = job_id;
    trial->launch.now = time(NULL);
    trial->launch.state_source = "https://api.test";
    trial->launch.job_is_queued = job_is_queued;
    pg_pairs_add(pool, &trial->check.facts, PG_FACT_STATE, "Locked");
    if (lock_count != NONE)
        pg_pairs_add_number(pool, &trial->check.facts, PG_FACT_LOCK_COUNT, lock_count);
    return trial;
}

static bool starts(struct trial *trial)
{
    pg_check_claim(&trial->check);
    return trial->check.findings.count == 0;
}

static bool job_has_left(const struct pg_claim_files *files, const struct pg_claim *claim)
{
    return job_is_queued(files->pool, NULL, (struct pg_holder){.job_id = claim->job_id}) ==
           PG_QUEUED_NO;
}

static struct pg_claim_files pruner(time_t later)
{
    return (struct pg_claim_files){.pool = pool,
                                   .folder = folder,
                                   .self = {.cluster = "main", .time = time(NULL) + later},
                                   .job_has_left = job_has_left};
}

static pg_claims list_claims(void)
{
    const struct pg_claim_files files = pruner(0);
    pg_claims claims = {0};
    struct pg_error error;
    assert_true(pg_claim_file_list(&files, &claims, &error));
    return claims;
}

TEST(a_lock_starts_once_and_a_new_lock_starts_again)
{
    fresh_folder();
    assert_true(starts(launch_of(1, 1)));
    struct trial *second = launch_of(2, 1);
    assert_false(starts(second));
    assert_found(second, "already-claimed", "lock 1 of work-1 was claimed by job 1 on c1");
    assert_true(starts(launch_of(2, 2)));
}

TEST(a_credential_in_a_state_command_is_not_kept_in_the_claim)
{
    fresh_folder();
    for (uint32_t job_id = 1; job_id <= 2; job_id++) {
        struct trial *trial = launch_of(job_id, 1);
        trial->profile.state = PG_STATE_COMMAND;
        trial->launch.state_command = pg_split(pool, "/bin/ask eyJhbGciOi.eyJzdWIi.SECRET", ' ');
        assert_int_equal(starts(trial), job_id == 1);
    }
    assert_string_equal(list_claims().items[0].source, "/bin/ask (a credential)");
}

TEST(a_second_launch_of_the_holding_job_does_not_start)
{
    fresh_folder();
    assert_true(starts(launch_of(100, 1)));
    assert_false(starts(launch_of(100, 1)));
    assert_true(starts(launch_of(100, NONE)));
    assert_false(starts(launch_of(100, NONE)));
}

TEST(each_source_and_key_has_a_claim_of_its_own_inside_the_folder)
{
    static const char *const keys[] = {"a/b", "a_b", "../up", ".", "", "a~b", "\xff\n"};
    fresh_folder();
    for (uint32_t job = 0; job < 2 * PG_COUNT(keys); job++) {
        struct trial *trial = launch_of(job + 1, 1);
        trial->launch.state_key = keys[job % PG_COUNT(keys)];
        assert_int_equal(starts(trial), job < PG_COUNT(keys));
    }
    struct trial *trial = launch_of(50, 1);
    trial->launch.state_key = pg_format(pool, "%01000d", 0);
    assert_true(starts(trial));
    trial = launch_of(51, 1);
    trial->launch.state_source = "https://other.test";
    trial->launch.state_key = keys[0];
    assert_true(starts(trial));
    assert_int_equal(list_claims().count, PG_COUNT(keys) + 2);
}

TEST(the_stored_format_stays_as_released)
{
    fresh_folder();
    scratch_file(pg_path_join(pool, folder, "work-1.1d886d0aa0ca330b.3.claim"),
                 "{\"version\": 1, \"source\": \"https://api.test\", \"key\": \"work-1\", "
                 "\"lock_count\": 3, \"cluster\": \"main\", \"node\": \"c9\", \"job_id\": 42, "
                 "\"restart_count\": 0, \"time\": 1700000000, \"nonce\": \"0123456789abcdef\"}\n");
    struct trial *trial = launch_of(1, 3);
    trial->launch.state_source = "https://api.test/";
    assert_false(starts(trial));
    assert_contains(trial_text(trial), "job 42 on c9");
}

TEST(a_claim_that_cannot_be_understood_still_holds)
{
    fresh_folder();
    assert_true(starts(launch_of(1, NONE)));
    scratch_file(list_claims().items[0].path, "{\"version\": 2}");
    struct trial *trial = launch_of(2, NONE);
    assert_false(starts(trial));
    assert_found(trial, "already-claimed", "cannot be read");
}

TEST(without_a_lock_count_a_claim_lasts_while_its_job_is_queued)
{
    fresh_folder();
    assert_true(starts(launch_of(1, NONE)));
    struct trial *foreign = launch_of(2, NONE);
    foreign->launch.cluster = "other";
    assert_false(starts(foreign));
    assert_true(starts(launch_of(100, NONE)));
    assert_false(starts(launch_of(101, NONE)));
}

static struct trial *launch_of_submission(const char *submission)
{
    struct trial *trial = launch_of(100, NONE);
    trial->launch.submission = submission;
    return trial;
}

TEST(a_claim_with_the_jobs_own_id_is_over_only_if_both_submissions_are_known_and_differ)
{
    fresh_folder();
    assert_true(starts(launch_of_submission(NULL)));
    assert_false(starts(launch_of_submission("a")));
    fresh_folder();
    assert_true(starts(launch_of_submission("a")));
    assert_false(starts(launch_of_submission("a")));
    assert_false(starts(launch_of_submission(NULL)));
    assert_true(starts(launch_of_submission("b")));
}

static struct trial *owned_launch_of(uint32_t job_id, long long lock_count, const char *owner)
{
    struct trial *trial = launch_of(job_id, lock_count);
    trial->launch.claim_owner = owner;
    return trial;
}

TEST(a_claim_can_be_taken_again_by_its_owner_alone)
{
    fresh_folder();
    for (long long lock_count = NONE; lock_count <= 1; lock_count++) {
        assert_true(starts(owned_launch_of(100, lock_count, "mine")));
        assert_true(starts(owned_launch_of(100, lock_count, "mine")));
        assert_false(starts(owned_launch_of(100, lock_count, "other")));
    }
    assert_true(starts(owned_launch_of(100, 2, "")));
    assert_false(starts(owned_launch_of(100, 2, "")));
}

TEST(a_holder_that_slurmctld_cannot_tell_of_leaves_the_state_unknown)
{
    fresh_folder();
    assert_true(starts(launch_of(1, NONE)) && starts(launch_of(1, 1)));
    struct trial *uncounted = launch_of(2, NONE);
    struct trial *counted = launch_of(2, 1);
    controller_is_silent = true;
    pg_check_claim(&uncounted->check);
    pg_check_claim(&counted->check);
    controller_is_silent = false;
    assert_found(uncounted, "state-unknown", "whether job 1, which claimed work-1, has left");
    assert_found(counted, "already-claimed", "by job 1");
    assert_true(starts(launch_of(2, NONE)));
}

static struct trial *claim_start(const char *start_key, const char *owner, const char *node)
{
    struct trial *trial = owned_launch_of(1, NONE, owner);
    trial->launch.start_key = start_key;
    trial->launch.node = node;
    pg_check_start_claim(&trial->check);
    return trial;
}

TEST(a_jobs_start_is_claimed_by_one_launch_even_after_the_job_has_left_the_queue)
{
    fresh_folder();
    assert_string_equal(trial_reasons(claim_start("job-a", "first", "c1")), "");
    assert_string_equal(trial_reasons(claim_start("job-a", "first", "c1")), "");
    struct trial *second = claim_start("job-a", "second", "c2");
    assert_found(second, "already-started", "started once, on c1, and must not start again on c2");
    assert_string_equal(trial_reasons(claim_start("job-b", "third", "c2")), "");
    assert_int_equal(list_claims().count, 0);
}

TEST(an_unusable_claim_dir_only_warns_of_a_start_that_it_cannot_claim)
{
    folder = scratch_path("absent");
    struct trial *trial = claim_start("job-a", "first", "c1");
    assert_found(trial, "record-lost?", "does not exist");

    fresh_folder();
    scratch_file(pg_path_join(pool, folder, PG_CLAIM_STARTS), "a file in the folder's place");
    trial = claim_start("job-a", "first", "c1");
    assert_found(trial, "record-lost?", "no claim can be taken on c1");
}

TEST(an_unmarked_folder_takes_no_claim)
{
    folder = pg_path_folder(pool, scratch_file("local/other", ""));
    struct trial *trial = launch_of(1, 1);
    assert_false(starts(trial));
    assert_found(trial, "state-unknown", "may be another folder");
    assert_int_equal(list_claims().count, 0);
}

TEST(marking_again_keeps_the_id_and_an_open_folder_is_noticed)
{
    fresh_folder();
    const struct pg_config config = {.claim_dir = folder};
    struct pg_error error;
    const char *id = pg_claim_dir_inspect(pool, &config, &error);
    assert_true(pg_claim_dir_init(pool, &config, &error));
    assert_string_equal(pg_claim_dir_inspect(pool, &config, &error), id);
    assert_int_equal(chmod(folder, 01777), 0);
    assert_null(pg_claim_dir_inspect(pool, &config, &error));
    assert_contains(error.message, "writable by anyone");
}

TEST(a_lost_reply_changes_no_outcome)
{
    fresh_folder();
    replies_get_lost = true;
    int started = starts(launch_of(1, NONE));
    started += starts(launch_of(100, NONE));
    started += starts(launch_of(101, NONE));
    replies_get_lost = false;
    assert_int_equal(started, 2);
}

static int rival_started;

static void rival_launches(void)
{
    rival_started = starts(launch_of(101, NONE));
}

TEST(a_rival_at_any_step_of_a_takeover_leaves_exactly_one_start)
{
    interruption = rival_launches;
    for (int steps = 1; steps_left == 0; steps++) {
        fresh_folder();
        assert_true(starts(launch_of(1, NONE)));
        rival_started = 0;
        steps_left = steps;
        int started = starts(launch_of(100, NONE));
        assert_int_equal(started + rival_started, 1);
    }
    steps_left = 0;
}

TEST(a_launch_at_any_step_of_pruning_keeps_its_claim)
{
    interruption = rival_launches;
    for (int steps = 1; steps_left == 0; steps++) {
        fresh_folder();
        assert_true(starts(launch_of(1, NONE)));
        const struct pg_claim_files files = pruner(0);
        struct pg_error error;
        rival_started = 0;
        steps_left = steps;
        pg_claim_file_release(&files, list_claims().items, &error);
        assert_int_equal(list_claims().count, rival_started);
    }
    steps_left = 0;
}

TEST(a_stale_view_releases_nothing)
{
    fresh_folder();
    assert_true(starts(launch_of(1, NONE)));
    pg_claims stale = list_claims();
    assert_true(starts(launch_of(100, NONE)));
    const struct pg_claim_files files = pruner(0);
    struct pg_error error;
    assert_int_equal(pg_claim_file_release(&files, stale.items, &error), PG_CLAIM_LOST);
    assert_int_equal(list_claims().items[0].job_id, 100);
}

static void crash(void)
{
    _exit(1);
}

static pid_t launch_apart(struct trial *trial, int crash_at)
{
    pid_t pid = fork();
    if (pid == 0) {
        interruption = crash;
        steps_left = crash_at;
        _exit(!starts(trial));
    }
    return pid;
}

static bool has_started(pid_t pid)
{
    int status;
    assert_int_equal(waitpid(pid, &status, 0), pid);
    return status == 0;
}

static void await_watchers(void)
{
    while (wait(NULL) > 0)
        continue;
}

TEST(a_crash_at_any_step_yields_exactly_one_start)
{
    bool survived = false;
    for (int steps = 1; !survived; steps++) {
        fresh_folder();
        survived = has_started(launch_apart(launch_of(1, 1), steps));
        await_watchers();
        assert_int_equal(survived + starts(launch_of(2, 1)) + starts(launch_of(3, 1)), 1);
        assert_true(starts(launch_of(4, 2)));
    }
}

TEST(a_launch_that_may_start_without_its_claim_never_revokes_it)
{
    static const char *const warned[] = {NULL, "check-timeout", "check-failed", "state-unknown"};
    for (size_t i = 0; i < PG_COUNT(warned); i++) {
        fresh_folder();
        struct trial *trial = launch_of(1, 1);
        if (warned[i])
            PG_PUSH(pool, &trial->profile.warn, warned[i]);
        else
            trial->profile.on_unknown = PG_DOUBT_ALLOW;
        assert_false(has_started(launch_apart(trial, STEP_AFTER_LINK)));
        await_watchers();
        assert_false(starts(launch_of(2, 1)));
    }
}

static struct pg_claim to_revoke;
static enum pg_claim_file_result revocation;

static void revoke_claim(void)
{
    struct pg_error error;
    revocation = pg_claim_file_revoke(
        &(struct pg_claim_files){.pool = pool, .folder = folder, .self = to_revoke}, &error);
}

/* In a fresh folder, a claim of the owner "mine", which revoke_claim will revoke. */
static void take_claim_to_revoke(long long lock_count)
{
    fresh_folder();
    assert_true(starts(owned_launch_of(FIRST_LIVE_JOB, lock_count, "mine")));
    to_revoke = list_claims().items[0];
}

TEST(a_link_that_lands_after_its_revocation_holds_nothing)
{
    for (long long lock_count = NONE; lock_count <= 1; lock_count++) {
        take_claim_to_revoke(lock_count);
        const char *in_flight = scratch_path("in-flight");
        assert_int_equal(rename(to_revoke.path, in_flight), 0);
        revoke_claim();
        assert_int_equal(rename(in_flight, to_revoke.path), 0);
        assert_true(starts(launch_of(101, lock_count)));
        assert_false(starts(launch_of(102, lock_count)));
        assert_false(starts(owned_launch_of(FIRST_LIVE_JOB, lock_count, "mine")));
    }
}

TEST(an_owner_keeps_its_claim_or_loses_it_to_a_revocation_at_any_step_but_never_both)
{
    interruption = revoke_claim;
    for (int steps = 1; steps_left == 0; steps++) {
        take_claim_to_revoke(1);
        steps_left = steps;
        assert_true(starts(owned_launch_of(FIRST_LIVE_JOB, 1, "mine")));
        int left = steps_left;
        steps_left = 0;
        revoke_claim();
        assert_int_equal(revocation == PG_CLAIM_LOST,
                         pg_equal(list_claims().items[0].nonce, to_revoke.nonce));
        assert_false(starts(launch_of(101, 1)));
        steps_left = left;
    }
    steps_left = 0;
}

static void counted_rival_launches(void)
{
    rival_started = starts(launch_of(102, 1));
}

TEST(a_rival_at_any_step_of_replacing_a_revoked_claim_leaves_exactly_one_start)
{
    interruption = counted_rival_launches;
    for (int steps = 1; steps_left == 0; steps++) {
        take_claim_to_revoke(1);
        revoke_claim();
        rival_started = 0;
        steps_left = steps;
        int started = starts(launch_of(101, 1));
        assert_int_equal(started + rival_started, 1);
    }
    steps_left = 0;
}

/* Job 2 dies as it removes the claim, and leaves the queue. NFS may yet deliver its unlink. */
TEST(a_late_unlink_of_a_revoked_claim_removes_no_later_one)
{
    take_claim_to_revoke(1);
    revoke_claim();
    assert_false(has_started(launch_apart(launch_of(2, 1), STEP_OF_UNLINK)));
    await_watchers();
    int started = starts(launch_of(101, 1));
    assert_int_equal(unlink(to_revoke.path), 0);
    assert_int_equal(started + starts(launch_of(102, 1)), 1);
}

TEST(a_job_that_has_started_before_leaves_a_new_lock_free)
{
    fresh_folder();
    assert_string_equal(trial_reasons(claim_start("job-a", "first", "c9")), "");
    struct trial *again = owned_launch_of(1, 2, "second");
    again->launch.start_key = "job-a";
    pg_check_claim(&again->check);
    assert_found(again, "already-started", "started once, on c9");
    await_watchers();
    assert_true(starts(launch_of(2, 2)));
}

TEST(a_crash_at_any_step_of_a_takeover_blocks_nobody)
{
    bool survived = false;
    for (int steps = 1; !survived; steps++) {
        fresh_folder();
        assert_true(starts(launch_of(1, NONE)));
        survived = has_started(launch_apart(launch_of(2, NONE), steps));
        assert_true(starts(launch_of(100, NONE)));
        assert_false(starts(launch_of(101, NONE)));
    }
}

TEST(of_many_processes_exactly_one_starts)
{
    for (int round = 0; round < 10; round++) {
        pid_t racers[12];
        fresh_folder();
        assert_true(starts(launch_of(1, NONE)));
        for (uint32_t i = 0; i < PG_COUNT(racers); i++)
            racers[i] = launch_apart(launch_of(FIRST_LIVE_JOB + i, round % 2 ? NONE : 1), 0);
        int started = 0;
        for (size_t i = 0; i < PG_COUNT(racers); i++)
            started += has_started(racers[i]);
        assert_int_equal(started, 1);
    }
}

TEST(a_sweep_takes_only_old_working_files)
{
    fresh_folder();
    assert_true(starts(launch_of(1, 1)));
    const char *draft = scratch_file(pg_path_join(pool, folder, ".0123.draft"), "");
    struct pg_claim_files files = pruner(0);
    pg_claim_file_sweep(&files);
    assert_int_equal(access(draft, F_OK), 0);
    files = pruner(PG_DAY / PG_SECOND);
    pg_claim_file_sweep(&files);
    assert_int_equal(access(draft, F_OK), -1);
    assert_false(starts(launch_of(2, 1)));
}

RUN(CASE(a_lock_starts_once_and_a_new_lock_starts_again),
    CASE(a_credential_in_a_state_command_is_not_kept_in_the_claim),
    CASE(a_second_launch_of_the_holding_job_does_not_start),
    CASE(each_source_and_key_has_a_claim_of_its_own_inside_the_folder),
    CASE(the_stored_format_stays_as_released), CASE(a_claim_that_cannot_be_understood_still_holds),
    CASE(without_a_lock_count_a_claim_lasts_while_its_job_is_queued),
    CASE(a_claim_with_the_jobs_own_id_is_over_only_if_both_submissions_are_known_and_differ),
    CASE(a_claim_can_be_taken_again_by_its_owner_alone),
    CASE(a_holder_that_slurmctld_cannot_tell_of_leaves_the_state_unknown),
    CASE(a_jobs_start_is_claimed_by_one_launch_even_after_the_job_has_left_the_queue),
    CASE(an_unusable_claim_dir_only_warns_of_a_start_that_it_cannot_claim),
    CASE(an_unmarked_folder_takes_no_claim),
    CASE(marking_again_keeps_the_id_and_an_open_folder_is_noticed),
    CASE(a_lost_reply_changes_no_outcome),
    CASE(a_rival_at_any_step_of_a_takeover_leaves_exactly_one_start),
    CASE(a_launch_at_any_step_of_pruning_keeps_its_claim), CASE(a_stale_view_releases_nothing),
    CASE(a_crash_at_any_step_yields_exactly_one_start),
    CASE(a_launch_that_may_start_without_its_claim_never_revokes_it),
    CASE(a_link_that_lands_after_its_revocation_holds_nothing),
    CASE(an_owner_keeps_its_claim_or_loses_it_to_a_revocation_at_any_step_but_never_both),
    CASE(a_rival_at_any_step_of_replacing_a_revoked_claim_leaves_exactly_one_start),
    CASE(a_late_unlink_of_a_revoked_claim_removes_no_later_one),
    CASE(a_job_that_has_started_before_leaves_a_new_lock_free),
    CASE(a_crash_at_any_step_of_a_takeover_blocks_nobody),
    CASE(of_many_processes_exactly_one_starts), CASE(a_sweep_takes_only_old_working_files))
