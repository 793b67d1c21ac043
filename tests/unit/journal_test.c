/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The journal's lines and files. */

#include <errno.h>
#include <jansson.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "cli/history/journal_read.h"
#include "os/file.h"
#include "unit.h"

#define SMALL ((uint64_t)16 * 1024)

static const char *line_of(struct pg_journal_entry entry)
{
    struct pg_text line = {.pool = pool};
    pg_journal_entry_format(&line, &entry);
    return pg_text_string(&line);
}

static const char *launch(uint32_t job_id)
{
    return line_of((struct pg_journal_entry){
        .time = 1700000000 + job_id, .event = PG_EVENT_LAUNCH, .job_id = job_id, .profile = "p"});
}

static bool parse(const char *line, struct pg_journal_entry *entry)
{
    return pg_journal_entry_parse(pool, pg_trim(pool, line), entry);
}

static void append(uint64_t most_bytes, uint32_t first, uint32_t last)
{
    struct pg_text lines = {.pool = pool};
    for (uint32_t id = first; id <= last; id++)
        pg_text_add(&lines, launch(id));
    struct pg_error error;
    size_t lost;
    assert_true(pg_journal_append(pool, scratch_path(""), most_bytes, pg_text_string(&lines), &lost,
                                  &error));
    assert_int_equal(lost, 0);
}

struct seen {
    uint32_t first, last, count;
    size_t damaged;
    uint32_t rotate_at; /* more is written when this job is read */
};

static void see(const struct pg_journal_entry *entry, void *context)
{
    struct seen *seen = context;
    assert_true(entry->job_id > seen->last);
    seen->first = seen->first ? seen->first : entry->job_id;
    seen->last = entry->job_id;
    seen->count++;
    if (entry->job_id == seen->rotate_at)
        append(SMALL, 51, 80);
}

static struct seen read_from(struct seen seen)
{
    struct pg_journal_query query = {.visit = see, .context = &seen};
    struct pg_error error;
    assert_true(pg_journal_read(pool, scratch_path(""), &query, &error));
    seen.damaged = query.damaged;
    return seen;
}

TEST(any_text_makes_one_line_of_json_that_reads_back)
{
    for (int round = 0; round < 300; round++) {
        const char *text = random_text("a\"\\/{}[],:\n\t\x01\xc3\xa9\xff u0", 20);
        struct pg_journal_entry entry = {.time = 1, .profile = text, .node = text, .delay_s = 30};
        pg_pairs_add(pool, &entry.captures, text, text);
        PG_PUSH(pool, &entry.edits, text);
        pg_add_finding(pool, &entry.findings, PG_TOKEN_MISSING, "%s", text)->detail = "near";
        const char *line = line_of(entry);
        assert_ptr_equal(strchr(line, '\n'), line + strlen(line) - 1);

        json_t *json = json_loads(line, 0, NULL);
        assert_non_null(json);
        assert_string_equal(json_string_value(json_object_get(json, "node")),
                            pg_printable(pool, text));
        json_decref(json);
        struct pg_journal_entry read;
        assert_true(parse(line, &read));
        assert_string_equal(line_of(read), line);
    }
}

TEST(version_1_reads_for_ever_with_members_that_came_later)
{
    struct pg_journal_entry entry;
    assert_true(parse("{\"v\":1, \"time\":5, \"event\":\"submit\", \"outcome\":\"would-refuse\","
                      "\"new\":[{\"a\":-1.5e3},true,null],\"profile\":\"p\",\"uid\":7,"
                      "\"mode\":\"observe\",\"findings\":[{\"reason\":\"not-yet-known\"}],"
                      "\"job\":{\"name\":\"n\",\"time_limit\":\"60\"}}",
                      &entry));
    assert_true(entry.observe);
    assert_int_equal(entry.outcome, PG_OUTCOME_WOULD_REFUSE);
    struct pg_job job = pg_journal_entry_job(pool, &entry);
    assert_string_equal(job.name, "n");
    assert_int_equal(job.time_limit, 60);
    assert_int_equal(job.user_id, 7);
    assert_int_equal(job.min_nodes, PG_NO_VAL);
}

TEST(a_line_cut_anywhere_or_of_another_version_is_not_understood)
{
    char *line = pg_trim(pool, launch(1));
    struct pg_journal_entry entry;
    for (size_t length = 0; length < strlen(line); length++)
        assert_false(parse(pg_copy_bytes(pool, line, length), &entry));
    assert_false(parse(pg_format(pool, "%s%s", line, line), &entry));
    *strchr(line, '1') = '2';
    assert_false(parse(line, &entry));
}

TEST(rotation_keeps_the_newest_lines_in_order_within_the_limit)
{
    append(SMALL, 1, 1000);
    for (uint32_t id = 1001; id <= 1050; id++)
        append(SMALL, id, id);
    uint64_t total = 0;
    pg_strings names = pg_file_list_folder(pool, scratch_path(""), "journal");
    PG_EACH (name, names) {
        struct stat status;
        assert_int_equal(stat(scratch_path(pg_format(pool, "journal%s", *name)), &status), 0);
        assert_int_equal(status.st_mode & ALLPERMS, 0640);
        total += (uint64_t)status.st_size;
    }
    assert_between(total, SMALL * 3 / 4, SMALL);
    struct seen seen = read_from((struct seen){0});
    assert_int_equal(seen.last, 1050);
    assert_int_equal(seen.count, seen.last - seen.first + 1);
}

static void append_of(uint32_t user_id, uint32_t count)
{
    const char *line =
        line_of((struct pg_journal_entry){.time = 1, .profile = ",\"uid\":1,", .user_id = user_id});
    struct pg_error error;
    size_t lost;
    while (count--)
        assert_true(pg_journal_append(pool, scratch_path(""), 4 * SMALL, line, &lost, &error));
}

struct tally {
    uint64_t kept[4], left_out[4]; /* by user */
};

static void count_entry(const struct pg_journal_entry *entry, void *tally)
{
    ((struct tally *)tally)->kept[entry->user_id]++;
}

static void count_gap(const struct pg_journal_gap *gap, void *tally)
{
    ((struct tally *)tally)->left_out[gap->user_id] += gap->lines;
}

static struct tally tally_of_journal(void)
{
    struct tally tally = {0};
    struct pg_journal_query query = {
        .visit = count_entry, .visit_gap = count_gap, .context = &tally};
    struct pg_error error;
    assert_true(pg_journal_read(pool, scratch_path(""), &query, &error));
    assert_int_equal(query.damaged, 0);
    return tally;
}

TEST(a_flood_costs_its_own_old_lines_and_leaves_few_files)
{
    append_of(1, 150);
    for (int round = 0; round < 50; round++) {
        append_of(2, 60);
        append_of(1, 1);
    }
    struct tally tally = tally_of_journal();
    assert_int_equal(tally.kept[1], 200);
    assert_between(tally.kept[2], 200, 500);
    assert_int_equal(tally.kept[2] + tally.left_out[2], 3000);
    assert_between(pg_file_list_folder(pool, scratch_path(""), "journal").count, 2, 20);
}

TEST(a_burst_stays_whole_in_a_journal_that_others_have_filled_and_whose_oldest_files_go)
{
    for (int round = 0; round < 400; round++)
        for (uint32_t user_id = 0; user_id < 3; user_id++)
            append_of(user_id, 1);
    append_of(3, 180);
    struct tally tally = tally_of_journal();
    assert_int_equal(tally.kept[3], 180);
    assert_between(tally.kept[0], 100, 200);
    assert_int_equal(tally.left_out[0] + tally.left_out[1] + tally.left_out[2], 0);
}

TEST(a_reader_misses_and_repeats_nothing_during_a_rotation)
{
    append(SMALL, 1, 50);
    struct seen seen = read_from((struct seen){.rotate_at = 1});
    assert_between(seen.last, 50, 80);
    assert_int_equal(seen.count, seen.last);
}

TEST(a_torn_last_line_spoils_no_other)
{
    scratch_file(PG_JOURNAL_FILE, pg_format(pool, "%s%.30s", launch(1), launch(2)));
    assert_int_equal(read_from((struct seen){0}).count, 1);
    append(PG_MIB, 3, 4);
    struct seen seen = read_from((struct seen){0});
    assert_int_equal(seen.count, 3);
    assert_int_equal(seen.damaged, 1);
}

TEST(an_endless_line_is_passed_over)
{
    scratch_file(PG_JOURNAL_FILE, pg_format(pool, "%03000000d\n%s", 0, launch(1)));
    struct seen seen = read_from((struct seen){0});
    assert_int_equal(seen.count, 1);
    assert_int_equal(seen.damaged, 1);
}

TEST(someone_else_may_move_the_file_away)
{
    append(PG_MIB, 1, 2);
    assert_int_equal(rename(scratch_path(PG_JOURNAL_FILE), scratch_path("kept")), 0);
    append(PG_MIB, 3, 3);
    assert_int_equal(read_from((struct seen){0}).first, 3);
}

TEST(a_disk_that_fills_up_loses_just_the_lines_that_are_counted)
{
    const char *lines = pg_format(pool, "%s%s%s", launch(1), launch(2), launch(3));
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){strlen(launch(1)) + 10, before.rlim_max});
    struct pg_error error;
    size_t lost;
    bool written = pg_journal_append(pool, scratch_path(""), PG_MIB, lines, &lost, &error);
    setrlimit(RLIMIT_FSIZE, &before);

    assert_false(written);
    assert_int_equal(lost, 2);
    append(PG_MIB, 4, 4);
    assert_int_equal(read_from((struct seen){0}).count, 2);
}

TEST(a_fifo_in_the_journals_place_is_an_error_and_no_wait)
{
    assert_int_equal(mkfifo(scratch_path(PG_JOURNAL_FILE), 0600), 0);
    struct pg_error error;
    size_t lost;
    assert_false(pg_journal_append(pool, scratch_path(""), PG_MIB, launch(1), &lost, &error));
    assert_int_equal(lost, 1);
    assert_contains(error.message, PG_JOURNAL_FILE);
}

TEST(no_journal_is_told_from_an_empty_one)
{
    struct pg_error error;
    assert_false(pg_journal_read(pool, scratch_path(""), &(struct pg_journal_query){0}, &error));
    assert_int_equal(error.number, ENOENT);
    scratch_file("journal-000007.jsonl", launch(1));
    assert_int_equal(read_from((struct seen){0}).count, 1);
}

RUN(CASE(any_text_makes_one_line_of_json_that_reads_back),
    CASE(version_1_reads_for_ever_with_members_that_came_later),
    CASE(a_line_cut_anywhere_or_of_another_version_is_not_understood),
    CASE(rotation_keeps_the_newest_lines_in_order_within_the_limit),
    CASE(a_flood_costs_its_own_old_lines_and_leaves_few_files),
    CASE(a_burst_stays_whole_in_a_journal_that_others_have_filled_and_whose_oldest_files_go),
    CASE(a_reader_misses_and_repeats_nothing_during_a_rotation),
    CASE(a_torn_last_line_spoils_no_other), CASE(an_endless_line_is_passed_over),
    CASE(someone_else_may_move_the_file_away),
    CASE(a_disk_that_fills_up_loses_just_the_lines_that_are_counted),
    CASE(a_fifo_in_the_journals_place_is_an_error_and_no_wait),
    CASE(no_journal_is_told_from_an_empty_one))
