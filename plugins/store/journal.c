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
#include "store/journal_thin.h"

#define FILES 16 /* the limit is shared among so many */
#define MODE 0640
#define DRAFT "journal.draft"
#define OPEN_FLAGS (O_CLOEXEC | O_NONBLOCK | O_NOCTTY)
#define ROTATED "journal-"

static int compare_paths(const void *one, const void *other)
{
    return strverscmp(*(const char *const *)one, *(const char *const *)other);
}

pg_strings pg_journal_rotated(struct pg_pool *pool, const char *data_dir)
{
    pg_strings paths = pg_file_list_folder(pool, data_dir, ROTATED);
    size_t count = 0;
    PG_EACH (name, paths)
        if (pg_equal(*name + strspn(*name, "0123456789"), ".jsonl"))
            paths.items[count++] = pg_format(pool, "%s/" ROTATED "%s", data_dir, *name);
    paths.count = count;
    PG_SORT(paths, compare_paths);
    return paths;
}

/* 0 for anything but a file. */
static uint64_t size_of(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode) ? (uint64_t)status.st_size : 0;
}

/*
 * Takes a user's lines out of the oldest files until all fit in `room`. The newest third stays
 * whole, so no burst is cut short. What is left of a file joins the one before it if both fit in a
 * share, or a long flood would leave thousands.
 */
static void thin(pg_strings rotated, uint32_t user_id, uint64_t share, uint64_t room,
                 const char *draft)
{
    uint64_t older = 0;
    uint64_t newer = 0;
    const char *previous = NULL;
    PG_EACH (path, rotated)
        newer += size_of(*path);
    PG_EACH (path, rotated) {
        uint64_t size = size_of(*path);
        if (older + newer <= room || (newer -= size) < room / 3)
            return;
        struct pg_journal_part part = {0};
        if (size)
            part = pg_journal_measure(*path, user_id);
        bool joins = part.lines && previous && size_of(previous) + size - part.bytes < share;
        if (joins && pg_journal_thin(*path, &part, previous))
            unlink(*path);
        else if (!joins && part.lines && pg_journal_thin(*path, &part, draft))
            rename(draft, *path);
        unlink(draft);
        older += size - part.bytes;
        previous = joins ? previous : *path;
    }
}

static bool rotate(struct pg_pool *pool, const char *data_dir, const char *path, uint64_t share)
{
    pg_strings rotated = pg_journal_rotated(pool, data_dir);
    uint64_t last =
        rotated.count ? strtoull(strrchr(rotated.items[rotated.count - 1], '-') + 1, NULL, 10) : 0;
    const char *full = pg_format(pool, "%s/" ROTATED "%06" PRIu64 ".jsonl", data_dir, last + 1);
    const char *draft = pg_path_join(pool, data_dir, DRAFT);
    if (rename(path, full) < 0)
        return false;
    PG_PUSH(pool, &rotated, full);

    uint64_t room = share * (FILES - 1);
    struct pg_journal_part most = pg_journal_measure(full, pg_journal_measure(full, 0).leader);
    unlink(draft);
    if (most.bytes > share / 2)
        thin(rotated, most.user_id, share, room, draft);
    uint64_t total = 0;
    for (size_t i = rotated.count; i-- > 0;)
        if ((total += size_of(rotated.items[i])) > room)
            unlink(rotated.items[i]);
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
        uint64_t size = size_of(path);
        size_t length = whole_lines(lines, size < share ? share - size : 0);
        fine = size && size + length > share ? rotate(pool, data_dir, path, share)
                                             : append(path, &lines, length);
    }
    for (*lost = 0; *lines; lines++)
        *lost += *lines == '\n';
    return fine || pg_fail_errno(pool, error, "cannot write %s", path);
}
