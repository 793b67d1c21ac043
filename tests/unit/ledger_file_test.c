/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ledger on disk: its format, damage, its draft and a full disk. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/units.h"
#include "launch/controller/ledger_file.h"
#include "os/file.h"
#include "unit.h"

#define NEWER "state/launches.1"
#define OLDER "state/launches.1.old"

static struct pg_error error;
static struct pg_ledger_lines lines;

/* With every number at its longest, and a node name of 20 bytes. */
static struct pg_ledger_entry entry_of(uint32_t number)
{
    return (struct pg_ledger_entry){{UINT64_MAX - number, UINT64_MAX - 1, UINT64_MAX},
                                    UINT32_MAX - number,
                                    UINT32_MAX - 2,
                                    PG_HEARD_GRANTED | PG_HEARD_ENDED,
                                    "worker-0001.rack-012"};
}

static bool append_to(const char *name, uint32_t first, size_t count)
{
    struct pg_pool scratch = {0};
    struct pg_ledger_entry *entries = pg_alloc(&scratch, count, sizeof *entries);
    for (uint32_t i = 0; i < count; i++)
        entries[i] = entry_of(first + i);
    bool appended =
        pg_ledger_file_append(&scratch, scratch_path("state"), name, entries, count, &error);
    error.message = appended ? NULL : pg_copy(pool, error.message);
    pg_pool_clear(&scratch);
    return appended;
}

static bool append(uint32_t first, size_t count)
{
    return append_to(PG_LEDGER_FILE, first, count);
}

static struct pg_ledger *load(size_t capacity)
{
    struct pg_ledger *ledger = pg_ledger_create(capacity);
    lines.damaged = 0;
    assert_true(pg_ledger_file_read(pool, scratch_path("state"), ledger, &lines, &error));
    return ledger;
}

/* Such as "1 2 3". Each must be whole. */
static const char *numbers_read(void)
{
    struct pg_ledger *ledger = load(16);
    pg_strings numbers = {0};
    for (uint64_t at = 1; at < pg_ledger_end(ledger); at++) {
        const struct pg_ledger_entry *entry = pg_ledger_at(ledger, at);
        struct pg_ledger_entry wanted = entry_of(UINT32_MAX - entry->job_id);
        assert_memory_equal(entry, &wanted, sizeof wanted);
        PG_PUSH(pool, &numbers, pg_format(pool, "%u", UINT32_MAX - entry->job_id));
    }
    free(ledger);
    return pg_join(pool, numbers, " ");
}

static struct pg_file read_file(const char *name)
{
    struct pg_file file;
    assert_true(pg_file_read(pool, scratch_path(name), 16 * PG_MIB, &file, &error));
    return file;
}

static void overwrite(const char *bytes, size_t length)
{
    FILE *file = fopen(scratch_path(NEWER), "w");
    assert_int_equal(fwrite(bytes, 1, length, file), length);
    fclose(file);
}

TEST(entries_come_back_whole_and_in_order_from_a_private_file)
{
    assert_string_equal(numbers_read(), "");
    assert_true(append(1, 2) && append(3, 1));
    assert_true(pg_ledger_file_sync(pool, scratch_path("state"), &error));
    assert_string_equal(numbers_read(), "1 2 3");
    assert_int_equal(lines.damaged, 0);
    assert_int_equal(read_file(NEWER).status.st_mode & 0777, 0600);
}

TEST(a_line_of_version_1_is_read_and_written_as_it_always_was)
{
    const char *line = "\ndcf8a157 123456789abcdef fedcba9876543210 4d 2a 9 c1\n";
    const struct pg_ledger_entry entry = {{0x123456789abcdef, 0xfedcba9876543210, 77},
                                          42,
                                          0,
                                          PG_HEARD_GRANTED | PG_HEARD_ENDED,
                                          "c1"};
    scratch_file(OLDER, line);
    struct pg_ledger *ledger = load(4);
    assert_memory_equal(pg_ledger_at(ledger, 1), &entry, sizeof entry);
    free(ledger);
    assert_true(
        pg_ledger_file_append(pool, scratch_path("state"), PG_LEDGER_FILE, &entry, 1, &error));
    assert_string_equal(read_file(NEWER).bytes, line);
}

TEST(a_line_that_is_torn_anywhere_costs_no_other)
{
    assert_true(append(1, 2));
    struct pg_file file = read_file(NEWER);
    for (size_t length = file.length / 2 + 2; length < file.length - 1; length++) {
        overwrite(file.bytes, length);
        assert_true(append(3, 1));
        assert_string_equal(numbers_read(), "1 3");
        assert_int_equal(lines.damaged, 1);
    }
}

TEST(a_wrong_byte_or_a_nul_anywhere_in_a_line_is_counted_and_costs_no_other)
{
    assert_true(append(1, 3));
    struct pg_file file = read_file(NEWER);
    const char *second = strchr(file.bytes + 1, '\n') + 1;
    for (size_t at = (size_t)(second - file.bytes); file.bytes[at] != '\n'; at++) {
        for (size_t wrong = 0; wrong < sizeof "~"; wrong++) {
            char *bytes = pg_copy(pool, file.bytes);
            bytes[at] = "~"[wrong];
            overwrite(bytes, file.length);
            assert_string_equal(numbers_read(), "1 3");
            assert_int_equal(lines.damaged, 1);
        }
    }
}

TEST(the_block_of_nuls_that_a_power_cut_leaves_hides_no_later_entry)
{
    assert_true(append(1, 1));
    struct pg_file file = read_file(NEWER);
    overwrite(memcpy(pg_alloc(pool, 4096, 1), file.bytes, file.length), 4096);
    assert_true(append(2, 1));
    assert_string_equal(numbers_read(), "1 2");
    assert_true(lines.damaged > 0);
}

TEST(a_draft_counts_only_once_it_has_taken_the_place_of_both_files)
{
    assert_true(append(1, 2) && append_to(PG_LEDGER_DRAFT, 7, 1));
    pg_ledger_file_discard_draft(pool, scratch_path("state"));
    assert_false(pg_ledger_file_adopt_draft(pool, scratch_path("state"), &error));
    assert_true(append_to(PG_LEDGER_DRAFT, 2, 2));
    assert_string_equal(numbers_read(), "1 2");
    assert_true(pg_ledger_file_adopt_draft(pool, scratch_path("state"), &error));
    assert_true(append(4, 1));
    assert_string_equal(numbers_read(), "2 3 4");
}

TEST(a_disk_that_fills_in_mid_line_is_reported_and_the_entry_can_be_appended_later)
{
    assert_true(append(1, 1));
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){read_file(NEWER).length + 20, before.rlim_max});
    bool appended = append(2, 1);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_false(appended);
    assert_contains(error.message, NEWER);

    assert_true(append(2, 1));
    assert_string_equal(numbers_read(), "1 2");
}

TEST(a_file_that_cannot_be_read_is_named_and_the_other_still_counts)
{
    assert_true(append(1, 1));
    scratch_file(OLDER "/in-a-folder", "");
    struct pg_ledger *ledger = pg_ledger_create(4);
    assert_false(pg_ledger_file_read(pool, scratch_path("state"), ledger, &lines, &error));
    assert_contains(error.message, OLDER);
    assert_int_equal(pg_ledger_end(ledger), 2);
    free(ledger);
}

RUN(CASE(entries_come_back_whole_and_in_order_from_a_private_file),
    CASE(a_line_of_version_1_is_read_and_written_as_it_always_was),
    CASE(a_line_that_is_torn_anywhere_costs_no_other),
    CASE(a_wrong_byte_or_a_nul_anywhere_in_a_line_is_counted_and_costs_no_other),
    CASE(the_block_of_nuls_that_a_power_cut_leaves_hides_no_later_entry),
    CASE(a_draft_counts_only_once_it_has_taken_the_place_of_both_files),
    CASE(a_disk_that_fills_in_mid_line_is_reported_and_the_entry_can_be_appended_later),
    CASE(a_file_that_cannot_be_read_is_named_and_the_other_still_counts))
