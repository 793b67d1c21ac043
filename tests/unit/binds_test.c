/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Declared binds, and what is said of a path that is missing. */
#include <string.h>
#include <sys/stat.h>

#include "checks/room.h"
#include "tests/unit/fake_launch.h"

static const struct trial *check_binds(const char *binds)
{
    struct trial *trial = trial_create();
    trial->launch.binds = pg_split(pool, binds, ',');
    for (; trial->check.part < trial->launch.binds.count; trial->check.part++)
        pg_check_bind(&trial->check);
    return trial;
}

static const char *said_of(const char *name)
{
    const struct trial *trial = check_binds(scratch_path(name));
    assert_string_equal(trial_reasons(trial), "bind-missing");
    return trial_text(trial);
}

TEST(files_folders_and_fifos_can_be_bound_from_the_working_folder)
{
    scratch_file("folder/file", "");
    assert_int_equal(mkfifo(scratch_path("fifo"), 0600), 0);
    assert_string_equal(trial_reasons(check_binds("folder:rw,folder/,folder/file:ro,fifo")), "");
}

TEST(every_missing_bind_is_reported)
{
    const struct trial *trial = check_binds("a,b:rw,c,d,e,f");
    assert_int_equal(trial->check.findings.count, 6);
    assert_contains(trial_text(trial), "/b does not exist on c1");
}

TEST(the_deepest_folder_and_its_mount_are_named)
{
    scratch_file("storage/pilots/other", "");
    assert_contains(
        said_of("storage/pilots/SITE/idtoken"),
        pg_format(pool, "exists is %s, on the mount /", scratch_path("storage/pilots")));
    assert_contains(trial_text(check_binds("/proc/sys/no/such")),
                    "exists is /proc/sys, on the mount /proc");
}

TEST(the_same_tail_is_found_one_folder_deeper_under_any_ancestor)
{
    scratch_file("storage/pilots/SITE/log", "");
    const char *real = scratch_file("storage/scratch-1/pilots/SITE/idtoken", "");
    assert_contains(said_of("storage/pilots/SITE/idtoken"),
                    pg_format(pool, "It exists at %s, so its writer probably sees another %s.",
                              real, scratch_path("storage")));
}

TEST(the_nearest_place_is_named)
{
    scratch_file("far/a/b/file", "");
    const char *near = scratch_file("a/near/b/file", "");
    assert_contains(said_of("a/b/file"), near);
}

TEST(another_tail_or_one_two_folders_deeper_is_not_the_file)
{
    scratch_file("storage/x/y/pilots/SITE/idtoken", "");
    scratch_file("storage/x/pilots/OTHER/idtoken", "");
    assert_null(strstr(said_of("storage/pilots/SITE/idtoken"), "It exists"));
}

TEST(a_dangling_link_or_a_file_in_the_way_is_named)
{
    assert_int_equal(symlink("/no/volume", scratch_path("link")), 0);
    assert_contains(said_of("link/below"), "link is a link to /no/volume, which does not exist");
    scratch_file("file", "");
    assert_contains(said_of("file/below/"), "file is not a folder");
}

TEST(a_loop_of_links_is_unusable)
{
    assert_int_equal(symlink("loop", scratch_path("loop")), 0);
    assert_string_equal(trial_reasons(check_binds("loop")), "bind-unusable");
}

TEST(any_spelling_of_a_path_gets_one_printable_finding)
{
    for (int round = 0; round < 40; round++) {
        const char *path = pg_format(pool, "x\n%s", random_text("/./a", 8));
        assert_contains(said_of(path), "x\\x0a");
    }
}

static struct pg_room room_under(struct dqblk quota)
{
    struct pg_room room = {.bytes = {PG_MIB, .cause = "disk"}, .files = {100, .cause = "disk"}};
    pg_room_apply_quota(&room, &quota, "quota", NOW);
    return room;
}

TEST(a_quota_counts_where_it_leaves_less_than_the_disk)
{
    assert_int_equal(room_under((struct dqblk){.dqb_curspace = 5000}).bytes.left, PG_MIB);
    assert_string_equal(room_under((struct dqblk){.dqb_bhardlimit = 2048}).bytes.cause, "disk");
    struct pg_room room = room_under((struct dqblk){
        .dqb_bhardlimit = 10, .dqb_curspace = 240, .dqb_ihardlimit = 5, .dqb_curinodes = 9});
    assert_int_equal(room.bytes.left, 10000);
    assert_string_equal(room.bytes.cause, "quota");
    assert_true(room.bytes.is_quota);
    assert_int_equal(room.files.left, 0);
}

TEST(a_soft_quota_counts_once_its_grace_is_over)
{
    struct dqblk quota = {.dqb_bsoftlimit = 1,
                          .dqb_curspace = 2000,
                          .dqb_btime = NOW + 1,
                          .dqb_isoftlimit = 1,
                          .dqb_curinodes = 2,
                          .dqb_itime = NOW};
    assert_int_equal(room_under(quota).bytes.left, PG_MIB);
    assert_int_equal(room_under(quota).files.left, 0);
    quota.dqb_btime = NOW;
    assert_int_equal(room_under(quota).bytes.left, 0);
}

RUN(CASE(a_quota_counts_where_it_leaves_less_than_the_disk),
    CASE(a_soft_quota_counts_once_its_grace_is_over),
    CASE(files_folders_and_fifos_can_be_bound_from_the_working_folder),
    CASE(every_missing_bind_is_reported), CASE(the_deepest_folder_and_its_mount_are_named),
    CASE(the_same_tail_is_found_one_folder_deeper_under_any_ancestor),
    CASE(the_nearest_place_is_named), CASE(another_tail_or_one_two_folders_deeper_is_not_the_file),
    CASE(a_dangling_link_or_a_file_in_the_way_is_named), CASE(a_loop_of_links_is_unusable),
    CASE(any_spelling_of_a_path_gets_one_printable_finding))
