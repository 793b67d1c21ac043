/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Noticing that a file has changed, without reading one that has not. */

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "store/fileset.h"
#include "unit.h"

static time_t clock_seconds;
static bool file_times_stand_still;
static unsigned reads;

/* These three take the place of libc's. */

int clock_gettime(clockid_t clock_id, struct timespec *tp)
{
    (void)clock_id;
    *tp = (struct timespec){.tv_sec = clock_seconds};
    return 0;
}

int fstat(int fd, struct stat *buf)
{
    int result = fstatat(fd, "", buf, AT_EMPTY_PATH);
    if (file_times_stand_still)
        buf->st_mtim = buf->st_ctim = (struct timespec){0};
    return result;
}

ssize_t read(int fd, void *buf, size_t nbytes)
{
    reads++;
    return syscall(SYS_read, fd, buf, nbytes);
}

static struct pg_fileset *read_file(const char *path)
{
    struct pg_fileset *fileset = pg_fileset_create(pool, (struct pg_trust){0});
    struct pg_error error;
    fileset->reader.read(&fileset->reader, pool, path, &error);
    assert_false(pg_fileset_changed(pool, fileset));
    return fileset;
}

static struct pg_fileset *read_long_ago(const char *path)
{
    file_times_stand_still = false;
    struct pg_fileset *fileset = read_file(path);
    clock_seconds += 3;
    assert_false(pg_fileset_changed(pool, fileset));
    return fileset;
}

/* Keeps the inode, and like `cp -p` sets the modification time back. */
static void overwrite(const char *path, const char *text)
{
    struct stat before;
    struct stat after;
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    assert_int_equal(fstat(fd, &before), 0);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    /* The test's clock has run ahead of the file system's, which must tick too. */
    do {
        assert_int_equal(futimens(fd, (struct timespec[]){before.st_atim, before.st_mtim}), 0);
        assert_int_equal(fstat(fd, &after), 0);
    } while (!file_times_stand_still && after.st_ctim.tv_nsec == before.st_ctim.tv_nsec &&
             after.st_ctim.tv_sec == before.st_ctim.tv_sec);
    close(fd);
}

TEST(an_unchanged_file_is_not_read)
{
    struct pg_fileset *fileset = read_long_ago(scratch_file("a", "one"));
    reads = 0;
    assert_false(pg_fileset_changed(pool, fileset));
    assert_int_equal(reads, 0);
}

TEST(a_rollback_of_the_same_size_and_time_counts_and_a_touch_does_not)
{
    const char *path = scratch_file("a", "one");
    struct pg_fileset *fileset = read_long_ago(path);
    overwrite(path, "one");
    assert_false(pg_fileset_changed(pool, fileset));

    fileset = read_long_ago(path);
    overwrite(path, "two");
    assert_true(pg_fileset_changed(pool, fileset));
    clock_seconds += 3;
    assert_true(pg_fileset_changed(pool, fileset));
    assert_true(pg_fileset_changed(pool, fileset));
}

TEST(a_second_edit_within_one_tick_counts_however_late_the_next_check_is)
{
    file_times_stand_still = true;
    const char *path = scratch_file("a", "one");
    struct pg_fileset *fileset = read_file(path);
    clock_seconds += 1;
    assert_false(pg_fileset_changed(pool, fileset));
    overwrite(path, "two");
    clock_seconds += 60;
    assert_true(pg_fileset_changed(pool, fileset));
}

TEST(a_link_that_is_pointed_at_an_older_file_counts)
{
    const char *older = scratch_file("older", "one");
    assert_int_equal(symlink(scratch_file("newer", "two"), scratch_path("link")), 0);
    struct pg_fileset *fileset = read_long_ago(scratch_path("link"));
    assert_int_equal(symlink(older, scratch_path("next")), 0);
    assert_int_equal(rename(scratch_path("next"), scratch_path("link")), 0);
    assert_true(pg_fileset_changed(pool, fileset));
}

TEST(a_change_of_who_may_write_it_counts)
{
    const char *path = scratch_file("folder/a", "one");
    struct pg_fileset *fileset = read_long_ago(path);
    assert_int_equal(chmod(path, 0666), 0);
    assert_true(pg_fileset_changed(pool, fileset));

    fileset = read_long_ago(path);
    assert_int_equal(chmod(path, 0644), 0);
    assert_true(pg_fileset_changed(pool, fileset));

    fileset = read_long_ago(path);
    assert_int_equal(chmod(scratch_path("folder"), 0777), 0);
    assert_true(pg_fileset_changed(pool, fileset));

    fileset = read_long_ago(path);
    if (chown(path, geteuid() + 1, getegid()) == 0)
        assert_true(pg_fileset_changed(pool, fileset));
}

TEST(a_file_that_comes_or_goes_counts)
{
    struct pg_fileset *fileset = read_long_ago(scratch_path("a"));
    const char *path = scratch_file("a", "one");
    assert_true(pg_fileset_changed(pool, fileset));
    fileset = read_long_ago(path);
    assert_int_equal(unlink(path), 0);
    assert_true(pg_fileset_changed(pool, fileset));
}

RUN(CASE(an_unchanged_file_is_not_read),
    CASE(a_rollback_of_the_same_size_and_time_counts_and_a_touch_does_not),
    CASE(a_second_edit_within_one_tick_counts_however_late_the_next_check_is),
    CASE(a_link_that_is_pointed_at_an_older_file_counts), CASE(a_change_of_who_may_write_it_counts),
    CASE(a_file_that_comes_or_goes_counts))
