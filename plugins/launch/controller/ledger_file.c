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

#define NEWER "launches.1"
#define OLDER "launches.1.old"
#define FILE_BYTES (12 * PG_MIB) /* the ledger's capacity, for node names of up to 20 bytes */
#define OPEN_FLAGS (O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

/* CHECKSUM LAUNCH JOB LOCK JOB_ID FLAGS NODE, with the numbers in hexadecimal. */
static void add_line(struct pg_text *lines, const struct pg_ledger_entry *entry)
{
    const char *body =
        pg_format(lines->pool, " %" PRIx64 " %" PRIx64 " %" PRIx64 " %" PRIx32 " %x %s",
                  entry->keys[PG_KEY_OF_LAUNCH], entry->keys[PG_KEY_OF_JOB],
                  entry->keys[PG_KEY_OF_LOCK], entry->job_id, entry->flags, entry->node);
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
    entry->job_id = (uint32_t)strtoul(at, &at, 16);
    entry->flags = (uint8_t)strtoul(at, &at, 16);
    snprintf(entry->node, sizeof entry->node, "%s", at + (*at == ' '));
    return true;
}

/* Returns 0 or an errno. */
static int read_lines(const char *path, struct pg_ledger *ledger, size_t *damaged)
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
        if (parse_line(line, &entry))
            pg_ledger_add(ledger, &entry);
        else
            ++*damaged;
    }
    number = ferror(file) ? errno : 0;
    fclose(file);
    return number;
}

bool pg_ledger_file_read(struct pg_pool *pool, const char *folder, struct pg_ledger *ledger,
                         size_t *damaged, struct pg_error *error)
{
    int older = read_lines(pg_path_join(pool, folder, OLDER), ledger, damaged);
    int newer = read_lines(pg_path_join(pool, folder, NEWER), ledger, damaged);
    errno = newer ? newer : older;
    return !errno || pg_fail_errno(pool, error, "cannot read %s/%s", folder, newer ? NEWER : OLDER);
}

bool pg_ledger_file_append(struct pg_pool *pool, const char *folder,
                           const struct pg_ledger_entry *entries, size_t count,
                           struct pg_error *error)
{
    const char *path = pg_path_join(pool, folder, NEWER);
    struct pg_text lines = {.pool = pool};
    pg_text_add_char(&lines, '\n'); /* ends a line that a crash or a full disk has torn */
    for (size_t i = 0; i < count; i++)
        add_line(&lines, &entries[i]);

    struct stat status;
    if (stat(path, &status) < 0) {
        if (!pg_file_make_folder(pool, folder, 0750, error))
            return false;
    } else if ((size_t)status.st_size > FILE_BYTES) {
        rename(path, pg_path_join(pool, folder, OLDER));
    }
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
    const char *paths[] = {pg_path_join(pool, folder, NEWER), pg_path_join(pool, folder, OLDER),
                           folder};
    for (size_t i = 0; i < PG_COUNT(paths); i++)
        if ((errno = pg_file_sync(paths[i])) && errno != ENOENT)
            return pg_fail_errno(pool, error, "cannot sync %s", paths[i]);
    return true;
}
