/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's outbox and its notes of starts: their format, their bounds and damage. */
#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <utime.h>

#include "base/path.h"
#include "launch/node/outbox_files.h"
#include "os/file.h"
#include "unit.h"

#define NOW 1800000000
#define DAY_S 86400

static struct pg_error error;

/* Takes the place of libc's, since a thousand real ones are slow. */
int fsync(int fd)
{
    (void)fd;
    return 0;
}

static const char *folder(void)
{
    return scratch_path("spool");
}

static struct pg_report report_of(uint64_t launch, bool starts)
{
    return (struct pg_report){
        .message = {.launch = launch, .job = launch, .job_id = 7, .node = "c1", .starts = starts},
        .tag.profile = "gateway"};
}

static const char *name_of(uint64_t launch)
{
    return pg_outbox_report_name(pool, &(struct pg_launch_message){.launch = launch});
}

static bool put(struct pg_report report)
{
    return pg_outbox_put(pool, folder(), pg_outbox_report_name(pool, &report.message),
                         pg_report_encode(pool, &report), &error);
}

static pg_strings listed(void)
{
    return pg_outbox_list(pool, folder(), INT64_MAX);
}

static struct pg_report read_report(const char *name)
{
    struct pg_report report;
    assert_true(pg_outbox_read(pool, folder(), name, &report, &error));
    return report;
}

static void set_time(const char *name, time_t time)
{
    assert_int_equal(utime(pg_path_join(pool, folder(), name), &(struct utimbuf){time, time}), 0);
}

/* With "|" for each NUL. */
static const char *plant(const char *name, const char *text)
{
    const char *path = scratch_file(pg_path_join(pool, "spool", name), "");
    char *bytes = pg_copy(pool, text);
    for (char *bar; (bar = strrchr(bytes, '|'));)
        *bar = '\0';
    assert_true(pg_file_replace(pool, path, bytes, strlen(text), 0600, &error));
    return name;
}

static const char *plant_report(uint64_t launch, time_t time)
{
    const char *name = plant(pg_concat(pool, name_of(launch), "-starts"), "");
    set_time(name, time);
    return name;
}

static const char *note_start(uint64_t job, const char *node, time_t time)
{
    const char *name =
        pg_outbox_start_name(pool, &(struct pg_report){.message = {.job = job, .node = node}});
    assert_true(pg_outbox_note_start(pool, folder(), name, job % 2, &error));
    set_time(name, time);
    return name;
}

static bool has(const char *name)
{
    return pg_outbox_has(pool, folder(), name);
}

TEST(a_report_is_kept_in_private_until_it_is_removed)
{
    struct pg_report report = report_of(1, false);
    pg_add_finding(pool, &report.findings, PG_TOKEN_MISSING, "/a=b does not exist");
    assert_true(put(report));
    assert_true(has(name_of(1)));
    assert_string_equal(read_report(listed().items[0]).findings.items[0].message,
                        "/a=b does not exist");
    struct stat status;
    assert_int_equal(stat(folder(), &status), 0);
    assert_int_equal(status.st_mode & 0777, 0700);

    pg_outbox_remove(pool, folder(), name_of(1));
    assert_false(has(name_of(1)));
    assert_int_equal(listed().count, 0);
}

TEST(a_new_verdict_replaces_the_old_and_outlasts_the_delivery_of_that)
{
    assert_true(put(report_of(1, false)));
    const char *being_sent = listed().items[0];
    assert_true(put(report_of(1, true)));
    assert_int_equal(listed().count, 1);
    pg_outbox_remove(pool, folder(), being_sent);
    assert_true(has(name_of(1)));
    assert_true(read_report(listed().items[0]).message.starts);
}

TEST(the_files_of_version_1_are_understood)
{
    plant("outbox/00000000000000ff.0-starts",
          "version=1|moment=launch|launch=255|job=-2|lock=3|job_id=42|node=c1|starts=1|asks=0|"
          "user_id=1000|submission|restarts=2|submitted_by=1700000000|"
          "tag=pilotguard:profile=gateway,launch=started,node=c1|finding=record-lost|"
          "finding.severity=warning|finding.message=no answer|finding.detail|");
    assert_true(has(name_of(255)));
    struct pg_report report = read_report(listed().items[0]);
    assert_int_equal(report.message.job, UINT64_MAX - 1);
    assert_int_equal(report.message.lock, 3);
    assert_int_equal(report.message.job_id, 42);
    assert_true(report.message.starts);
    assert_int_equal(report.restarts, 2);
    assert_int_equal(report.submitted_by, 1700000000);
    assert_int_equal(report.tag.launch, PG_LAUNCH_STARTED);
    assert_string_equal(report.findings.items[0].message, "no answer");
    assert_string_equal(pg_outbox_start_name(pool, &report), "started/fffffffffffffffe.1000.c1");
}

TEST(a_damaged_report_is_told_from_one_of_a_later_release)
{
    static const char *const damaged[] = {
        "",
        "version=1|moment=launch|launch=1|node=c1|tag=pilotguard:profile=p|finding=tok",
        "moment=launch|launch=1|node=c1|tag=pilotguard:profile=p|",
        "version=1|moment=launch|launch=1|node=c1|",
        "version=1|moment=launch|node=c1|tag=pilotguard:profile=p|",
    };
    struct pg_report report;
    for (size_t i = 0; i < PG_COUNT(damaged); i++) {
        assert_false(
            pg_outbox_read(pool, folder(), plant("outbox/1", damaged[i]), &report, &error));
        assert_int_equal(error.number, 0);
        assert_contains(error.message, "is damaged");
    }
    assert_false(pg_outbox_read(pool, folder(), plant("outbox/1", "version=2|"), &report, &error));
    assert_int_equal(error.number, ENOTSUP);
    assert_true(has("outbox/1"));
}

TEST(a_full_outbox_takes_no_new_report_but_still_a_changed_one)
{
    for (uint64_t launch = 2; launch <= PG_OUTBOX_MAX_REPORTS; launch++)
        plant_report(launch, NOW);
    assert_true(put(report_of(1, false)));
    assert_false(put(report_of(PG_OUTBOX_MAX_REPORTS + 1, false)));
    assert_contains(error.message, "is full");
    assert_true(put(report_of(1, true)));
    assert_int_equal(listed().count, PG_OUTBOX_MAX_REPORTS);
}

TEST(a_report_too_large_to_be_read_is_not_stored)
{
    struct pg_report report = report_of(1, true);
    report.comment = pg_format(pool, "%0300000d", 0);
    assert_false(put(report));
    assert_int_equal(listed().count, 0);
}

TEST(the_list_has_the_oldest_first_and_neither_young_reports_nor_drafts)
{
    const char *newer = plant_report(1, NOW - 1);
    const char *older = plant_report(2, NOW - 2);
    plant_report(3, NOW);
    set_time(plant(pg_concat(pool, older, ".Ab12Cd"), ""), NOW - 3);
    assert_string_equal(pg_join(pool, pg_outbox_list(pool, folder(), NOW), " "),
                        pg_format(pool, "%s %s", older, newer));
}

TEST(a_start_is_noted_for_one_job_on_one_node)
{
    assert_true(has(note_start(1, "c1", NOW)));
    assert_false(
        has(pg_outbox_start_name(pool, &(struct pg_report){.message = {0, 1, .node = "c2"}})));
    assert_false(
        has(pg_outbox_start_name(pool, &(struct pg_report){.message = {0, 2, .node = "c1"}})));
    assert_false(has(pg_outbox_start_name(
        pool, &(struct pg_report){.message = {0, 1, .node = "c1", .user_id = 7}})));
}

TEST(a_folder_that_others_may_write_or_a_link_is_neither_believed_nor_pruned)
{
    const char *name = note_start(1, "c1", 0);
    assert_int_equal(chmod(folder(), 0777), 0);
    assert_false(has(name));
    assert_false(pg_outbox_note_start(pool, folder(), name, false, &error));
    assert_non_null(strstr(error.message, "is not a folder that only"));
    pg_outbox_prune(pool, folder(), NOW);
    assert_int_equal(chmod(folder(), 0700), 0);
    assert_int_equal(symlink(folder(), scratch_path("link")), 0);
    pg_outbox_prune(pool, scratch_path("link"), NOW);
    assert_true(has(name));
}

TEST(reports_and_drafts_are_pruned_after_a_week_and_starts_after_thirty_days)
{
    const char *kept[] = {plant_report(1, NOW - 7 * DAY_S), note_start(1, "c1", NOW - 30 * DAY_S)};
    const char *gone[] = {plant_report(2, NOW - 7 * DAY_S - 1),
                          note_start(2, "c1", NOW - 30 * DAY_S - 1),
                          plant("outbox/0000000000000003.0-starts.Ab12Cd", "")};
    set_time(gone[2], NOW - 8 * DAY_S);
    pg_outbox_prune(pool, folder(), NOW);
    for (size_t i = 0; i < PG_COUNT(kept); i++)
        assert_true(has(kept[i]));
    for (size_t i = 0; i < PG_COUNT(gone); i++)
        assert_false(has(gone[i]));
}

TEST(starts_beyond_their_limit_are_pruned_from_the_oldest)
{
    const char *oldest = note_start(PG_OUTBOX_MAX_STARTS + 1, "c1", NOW - 2);
    const char *next = note_start(PG_OUTBOX_MAX_STARTS, "c1", NOW - 1);
    for (uint64_t job = 1; job < PG_OUTBOX_MAX_STARTS; job++)
        note_start(job, "c1", NOW);
    pg_outbox_prune(pool, folder(), NOW);
    assert_false(has(oldest));
    assert_true(has(next));
}

RUN(CASE(a_report_is_kept_in_private_until_it_is_removed),
    CASE(a_new_verdict_replaces_the_old_and_outlasts_the_delivery_of_that),
    CASE(the_files_of_version_1_are_understood),
    CASE(a_damaged_report_is_told_from_one_of_a_later_release),
    CASE(a_full_outbox_takes_no_new_report_but_still_a_changed_one),
    CASE(a_report_too_large_to_be_read_is_not_stored),
    CASE(the_list_has_the_oldest_first_and_neither_young_reports_nor_drafts),
    CASE(a_start_is_noted_for_one_job_on_one_node),
    CASE(a_folder_that_others_may_write_or_a_link_is_neither_believed_nor_pruned),
    CASE(reports_and_drafts_are_pruned_after_a_week_and_starts_after_thirty_days),
    CASE(starts_beyond_their_limit_are_pruned_from_the_oldest))
