/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Space: has the job's user the room that the profile asks for? */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "checks/file_system.h"
#include "checks/path_lookup.h"
#include "checks/room.h"

/* Rounded down, so that too little never reads as enough. */
static const char *format_size(struct pg_pool *pool, uint64_t bytes)
{
    const char *unit = "KMGT";
    uint64_t tenths = bytes / 1024 * 10;
    for (; unit[1] && tenths >= 10240; unit++)
        tenths /= 1024;
    return pg_format(pool, "%llu%s%c", (unsigned long long)(tenths / 10),
                     tenths % 10 ? pg_format(pool, ".%u", (unsigned)(tenths % 10)) : "", *unit);
}

/* What is wrong, or NULL. */
static const char *shortage(struct pg_pool *pool, const struct pg_room *room, const char *size)
{
    uint64_t bytes = 0;
    pg_parse_size(size, &bytes);
    if (room->is_read_only)
        return "its file system is read-only";
    if (room->bytes.left < bytes)
        return pg_format(pool, "%s has %s left, and the pilot needs %s", room->bytes.cause,
                         format_size(pool, room->bytes.left), size);
    return room->files.left ? NULL : pg_format(pool, "%s has no inodes left", room->files.cause);
}

static void report_shortage(struct pg_check *check, const char *path, const char *lack,
                            const struct pg_room *room)
{
    struct pg_pool *pool = check->pool;
    struct pg_finding *finding =
        pg_add_finding(pool, &check->findings, PG_SPACE_LOW, "%s on %s has too little room: %s",
                       path, check->launch->node, lack);
    struct pg_file_system system = pg_file_system_of(pool, path);
    if (system.folder)
        finding->detail =
            pg_format(pool, "It is on the mount %s.", pg_file_system_text(pool, &system));
    check->spares_node =
        !room->is_read_only && (room->files.left ? room->bytes : room->files).is_quota;
    /* A running pilot may have used shared room itself, which is what it asked for it for. */
    if (check->launch->is_admitted && !room->is_local)
        finding->severity = PG_WARNING;
}

void pg_check_space(struct pg_check *check)
{
    const char *item = check->launch->spaces.items[check->part];
    const char *colon = strrchr(item, ':');
    const char *path =
        pg_path_resolve(check, pg_copy_bytes(check->pool, item, (size_t)(colon - item)));
    struct stat status;
    struct pg_room room;
    int number = pg_path_stat(check, path, &status);
    if (number == 0)
        number = pg_room_measure(check->pool, path, &status, &room);
    const char *lack = number ? NULL : shortage(check->pool, &room, colon + 1);
    if (number == ENOENT)
        pg_path_report_missing(check, PG_SPACE_LOW, path,
                               "Create or mount it on the nodes, or correct Space=.");
    else if (number)
        pg_path_report_unusable(check, PG_SPACE_LOW, "measure", path, number);
    else if (lack)
        report_shortage(check, path, lack, &room);
}
