/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "os/file.h"

#define FILES 16 /* the limit is shared among so many */
#define MODE 0640
#define OPEN_FLAGS (O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

typedef PG_LIST(uint64_t) numbers;

static const char *rotated_path(struct pg_pool *pool, const char *data_dir, uint64_t number)
{
    return pg_format(pool, "%s/journal-%06" PRIu64 ".jsonl", data_dir, number);
}

static int compare_numbers(const void *one, const void *other)
{
    uint64_t left = *(const uint64_t *)one;
    uint64_t right = *(const uint64_t *)other;
    return (left > right) - (left < right);
}

/* Oldest first. */
static numbers list_rotated(struct pg_pool *pool, const char *data_dir)
{
    numbers found = {0};
    pg_strings names = pg_file_list_folder(pool, data_dir, "journal-");
    PG_EACH (name, names) {
        char *end;
        uint64_t number = strtoull(*name, &end, 10);
        if (pg_equal(end, ".jsonl"))
            PG_PUSH(pool, &found, number);
    }
    if (found.count)
        qsort(found.items, found.count, sizeof *found.items, compare_numbers);
    return found;
}

/* Keeps the newest rotated files that fit in `room`. */
static void prune(struct pg_pool *pool, const char *data_dir, uint64_t room)
{
    numbers rotated = list_rotated(pool, data_dir);
    uint64_t total = 0;
    for (size_t i = rotated.count; i-- > 0;) {
        const char *path = rotated_path(pool, data_dir, rotated.items[i]);
        struct stat status;
        if (stat(path, &status) == 0 && (total += (uint64_t)status.st_size) > room)
            unlink(path);
    }
}

static bool rotate(struct pg_pool *pool, const char *data_dir, const char *path, uint64_t room)
{
    numbers rotated = list_rotated(pool, data_dir);
    uint64_t next = rotated.count ? rotated.items[rotated.count - 1] + 1 : 1;
    if (rename(path, rotated_path(pool, data_dir, next)) < 0)
        return false;
    prune(pool, data_dir, room);
    return true;
}

/* Ends a line that a crash or a full disk tore, so that it spoils no other. */
static bool prepare(int fd)
{
    struct stat status;
    char last = '\n';
    if (fstat(fd, &status) < 0)
        return false;
    if (!S_ISREG(status.st_mode)) {
        errno = ENODEV;
        return false;
    }
    if (status.st_size == 0)
        fchmod(fd, MODE); /* whatever the daemon's umask */
    else if (pread(fd, &last, 1, status.st_size - 1) < 0)
        return false;
    return last == '\n' || pg_file_write_all(fd, "\n", 1);
}

/*
 * Advances *lines past what it wrote. The file is opened each time, so anyone may move, empty or
 * remove it.
 */
static bool append(const char *path, const char **lines, size_t length)
{
    int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_NOFOLLOW | OPEN_FLAGS, MODE);
    if (fd < 0)
        return false;
    const char *end = *lines + length;
    bool fine = prepare(fd);
    while (fine && *lines < end) {
        ssize_t written = write(fd, *lines, (size_t)(end - *lines));
        fine = written > 0;
        *lines += fine ? written : 0;
    }
    int number = errno;
    close(fd);
    errno = number;
    return fine;
}

/* The length of the whole lines that fit in `room`, or of the first line if none does. */
static size_t whole_lines(const char *lines, size_t room)
{
    const char *end = memrchr(lines, '\n', strnlen(lines, room));
    return (size_t)((end ? end : strchr(lines, '\n')) + 1 - lines);
}

bool pg_journal_append(struct pg_pool *pool, const char *data_dir, uint64_t most_bytes,
                       const char *lines, size_t *lost, struct pg_error *error)
{
    const char *path = pg_path_join(pool, data_dir, PG_JOURNAL_FILE);
    uint64_t share = most_bytes / FILES;
    bool fine = true;
    while (fine && *lines) {
        size_t length = whole_lines(lines, share);
        struct stat status;
        if (lstat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size &&
            (uint64_t)status.st_size + length > share)
            fine = rotate(pool, data_dir, path, most_bytes - share);
        fine = fine && append(path, &lines, length);
    }
    for (*lost = 0; *lines; lines++)
        *lost += *lines == '\n';
    return fine || pg_fail_errno(pool, error, "cannot write %s", path);
}

pg_strings pg_journal_rotated(struct pg_pool *pool, const char *data_dir)
{
    pg_strings paths = {0};
    numbers rotated = list_rotated(pool, data_dir);
    PG_EACH (number, rotated)
        PG_PUSH(pool, &paths, rotated_path(pool, data_dir, *number));
    return paths;
}
