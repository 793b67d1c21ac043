/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/path.h"
#include "os/file.h"
#include "os/folder.h"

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
    pg_strings names = pg_folder_list(pool, data_dir, "journal-");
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

struct reading {
    struct pg_journal_query *query;
    char *buffer; /* of PG_JOURNAL_MAX_LINE bytes */
    struct pg_pool scratch;
};

static void read_line(struct reading *reading, char *line)
{
    struct pg_journal_query *query = reading->query;
    struct pg_record record;
    if (!*line || (query->containing && !strstr(line, query->containing)))
        return;
    if (!pg_record_parse(&reading->scratch, line, &record))
        query->damaged++;
    else if (record.time >= query->since)
        query->visit(&record, query->context);
    pg_pool_clear(&reading->scratch);
}

/* Returns how many bytes are left over, which it moves to the front. */
static size_t read_lines(struct reading *reading, size_t length)
{
    char *line = reading->buffer;
    char *end = line + length;
    for (char *newline; (newline = memchr(line, '\n', (size_t)(end - line))); line = newline + 1) {
        *newline = '\0';
        /* After a crash, a file system may leave NULs where the last lines were to go. */
        while (!*line && line < newline)
            line++;
        read_line(reading, line);
    }
    memmove(reading->buffer, line, (size_t)(end - line));
    return (size_t)(end - line);
}

/* A last line without its newline may be being written just now, so it is no damage yet. */
static bool read_file(struct reading *reading, int fd)
{
    size_t held = 0;
    ssize_t length;
    while ((length = read(fd, reading->buffer + held, PG_JOURNAL_MAX_LINE - held)) > 0) {
        held = read_lines(reading, held + (size_t)length);
        if (held == PG_JOURNAL_MAX_LINE)
            held = 0; /* its tail will count as the damaged line */
    }
    return length == 0;
}

/* `current` was opened first, and may have been rotated since: what follows it is then too new. */
static bool read_rotated(struct pg_pool *pool, struct reading *reading, const char *data_dir,
                         int current, struct pg_error *error)
{
    struct stat last = {0};
    if (current >= 0)
        fstat(current, &last);
    numbers rotated = list_rotated(pool, data_dir);
    PG_EACH (number, rotated) {
        const char *path = rotated_path(pool, data_dir, *number);
        struct stat status;
        if (stat(path, &status) < 0 || status.st_mtime < reading->query->since)
            continue;
        if (status.st_ino == last.st_ino)
            break;
        int fd = open(path, O_RDONLY | OPEN_FLAGS);
        bool fine = (fd < 0 ? errno == ENOENT : read_file(reading, fd)) ||
                    pg_fail_errno(pool, error, "cannot read %s", path);
        if (fd >= 0)
            close(fd);
        if (!fine)
            return false;
    }
    return true;
}

bool pg_journal_read(struct pg_pool *pool, const char *data_dir, struct pg_journal_query *query,
                     struct pg_error *error)
{
    const char *path = pg_path_join(pool, data_dir, PG_JOURNAL_FILE);
    struct reading reading = {.query = query, .buffer = pg_alloc(pool, PG_JOURNAL_MAX_LINE, 1)};
    int fd = open(path, O_RDONLY | OPEN_FLAGS);
    if (fd < 0) {
        pg_fail_errno(pool, error, "cannot read %s", path);
        return error->number == ENOENT && list_rotated(pool, data_dir).count &&
               read_rotated(pool, &reading, data_dir, fd, error);
    }
    bool fine = read_rotated(pool, &reading, data_dir, fd, error) &&
                (read_file(&reading, fd) || pg_fail_errno(pool, error, "cannot read %s", path));
    close(fd);
    return fine;
}
