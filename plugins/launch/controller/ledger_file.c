/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "launch/controller/ledger_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "base/units.h"
#include "os/file.h"

#define OLDER "launches.1.old"
#define FILE_BYTES (12 * PG_MIB)
#define USER_SHIFT 32
#define OPEN_FLAGS (O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

/*
 * CHECKSUM LAUNCH JOB LOCK JOB_ID FLAGS NODE, with the numbers in hexadecimal. The user's id is the
 * upper half of FLAGS, which release 1.0.0 ignores. That release's own lines thus count as root's.
 */
static void add_line(struct pg_text *lines, const struct pg_ledger_entry *entry)
{
    const char *body = pg_format(
        lines->pool, " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx32 " %" PRIx64 " %s",
        entry->keys[PG_KEY_OF_LAUNCH], entry->keys[PG_KEY_OF_JOB], entry->keys[PG_KEY_OF_LOCK],
        entry->job_id, (uint64_t)entry->user_id << USER_SHIFT | entry->flags, entry->node);
    pg_text_format(lines, "%" PRIx32 "%s\n", (uint32_t)pg_hash(body, strlen(body)), body);
}

static bool parse_line(char *line, struct pg_ledger_entry *entry)
{
    char *at;
    uint64_t checksum = strtoull(line, &at, 16);
    if (checksum != (uint32_t)pg_hash(at, strlen(at)))
        return false;
    for (size_t kind = 0; kind < PG_LAUNCH_KEYS; kind++)
        entry->keys[kind] = strtoull(at, &at, 16);
    entry->job_id = (uint32_t)strtoull(at, &at, 16);
    uint64_t flags = strtoull(at, &at, 16);
    entry->flags = (uint8_t)flags;
    entry->user_id = (uint32_t)(flags >> USER_SHIFT);
    snprintf(entry->node, sizeof entry->node, "%s", at + (*at == ' '));
    return true;
}

/* Returns 0 or an errno. */
static int read_lines(const char *path, struct pg_ledger *ledger, struct pg_ledger_lines *lines)
{
    int fd = open(path, O_RDONLY | OPEN_FLAGS);
    FILE *file = fd < 0 ? NULL : fdopen(fd, "r");
    int number = errno;
    if (!file) {
        if (fd >= 0)
            close(fd);
        return number == ENOENT ? 0 : number;
    }
    char line[256];
    while (fgets(line, sizeof line, file)) {
        struct pg_ledger_entry entry = {0};
        if (*line == '\n')
            continue;
        line[strcspn(line, "\n")] = '\0';
        if (parse_line(line, &entry)) {
            pg_ledger_add(ledger, &entry);
            lines->whole++;
        } else {
            lines->damaged++;
        }
    }
    number = ferror(file) ? errno : 0;
    fclose(file);
    return number;
}

bool pg_ledger_file_read(struct pg_pool *pool, const char *folder, struct pg_ledger *ledger,
                         struct pg_ledger_lines *lines, struct pg_error *error)
{
    int older = read_lines(pg_path_join(pool, folder, OLDER), ledger, lines);
    int newer = read_lines(pg_path_join(pool, folder, PG_LEDGER_FILE), ledger, lines);
    errno = newer ? newer : older;
    return !errno ||
           pg_fail_errno(pool, error, "cannot read %s/%s", folder, newer ? PG_LEDGER_FILE : OLDER);
}

bool pg_ledger_file_append(struct pg_pool *pool, const char *folder, const char *name,
                           const struct pg_ledger_entry *entries, size_t count,
                           struct pg_error *error)
{
    const char *path = pg_path_join(pool, folder, name);
    struct pg_text lines = {.pool = pool};
    pg_text_add_char(&lines, '\n'); /* ends a line that a crash or a full disk has torn */
    for (size_t i = 0; i < count; i++)
        add_line(&lines, &entries[i]);

    if (access(path, F_OK) < 0 && !pg_file_make_folder(pool, folder, 0750, error))
        return false;
    int fd = open(path, O_WRONLY | O_APPEND | O_CREAT | O_NOFOLLOW | OPEN_FLAGS, 0600);
    bool written = fd >= 0 && pg_file_write_all(fd, lines.bytes, lines.length);
    int number = errno;
    /* On NFS this sends the lines to the server, where a backup controller finds them. */
    if (fd >= 0 && close(fd) < 0 && written) {
        written = false;
        number = errno;
    }
    errno = number;
    return written || pg_fail_errno(pool, error, "cannot write %s", path);
}

bool pg_ledger_file_sync(struct pg_pool *pool, const char *folder, struct pg_error *error)
{
    const char *names[] = {PG_LEDGER_FILE, PG_LEDGER_DRAFT, "."};
    for (size_t i = 0; i < PG_COUNT(names); i++) {
        const char *path = pg_path_join(pool, folder, names[i]);
        if ((errno = pg_file_sync(path)) && errno != ENOENT)
            return pg_fail_errno(pool, error, "cannot sync %s", path);
    }
    return true;
}

bool pg_ledger_file_is_long(struct pg_pool *pool, const char *folder)
{
    struct stat status;
    return stat(pg_path_join(pool, folder, PG_LEDGER_FILE), &status) == 0 &&
           (size_t)status.st_size > FILE_BYTES;
}

/* A crash before the unlink has the last entries read twice, which changes no answer. */
bool pg_ledger_file_adopt_draft(struct pg_pool *pool, const char *folder, struct pg_error *error)
{
    const char *path = pg_path_join(pool, folder, OLDER);
    if (!pg_ledger_file_sync(pool, folder, error))
        return false;
    if (rename(pg_path_join(pool, folder, PG_LEDGER_DRAFT), path) < 0)
        return pg_fail_errno(pool, error, "cannot write %s", path);
    unlink(pg_path_join(pool, folder, PG_LEDGER_FILE));
    return true;
}

void pg_ledger_file_discard_draft(struct pg_pool *pool, const char *folder)
{
    unlink(pg_path_join(pool, folder, PG_LEDGER_DRAFT));
}
