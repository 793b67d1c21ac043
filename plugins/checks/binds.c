/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Can the job's user use each path that Bind= or --pilot-bind declares? */
#include <errno.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/path_lookup.h"
#include "checks/room.h"

/* A device or a socket needs no room, and a file that exists needs no inode. */
static void check_room(struct pg_check *check, const char *path, const struct stat *status)
{
    bool is_folder = S_ISDIR(status->st_mode);
    struct pg_room room;
    if ((!is_folder && !S_ISREG(status->st_mode)) ||
        pg_room_measure(check->pool, path, status, &room) != 0 ||
        (room.bytes.left && (room.files.left || !is_folder)))
        return;
    check->spares_node = room.bytes.left ? room.files.is_quota : room.bytes.is_quota;
    pg_add_finding(check->pool, &check->findings, PG_BIND_UNUSABLE,
                   "uid %u cannot write %s on %s: %s is full%s", getuid(), path,
                   check->launch->node, room.bytes.left ? room.files.cause : room.bytes.cause,
                   room.bytes.left ? ", with no inodes left" : "")
        ->remedy = "Free some room there, or raise the quota.";
}

static void check_path(struct pg_check *check, const char *path, bool writable)
{
    struct stat status;
    int number = pg_path_stat(check, path, &status);
    if (number == ENOENT) {
        pg_path_report_missing(check, PG_BIND_MISSING, path, NULL);
        return;
    }

    const char *verb = "read";
    if (number == 0 && access(path, S_ISDIR(status.st_mode) ? R_OK | X_OK : R_OK) < 0)
        number = errno;
    if (number == 0 && writable && access(path, W_OK) < 0) {
        number = errno;
        verb = "write";
    }
    if (number)
        pg_path_report_unusable(check, PG_BIND_UNUSABLE, verb, path, number);
    else if (writable)
        check_room(check, path, &status);
}

void pg_check_bind(struct pg_check *check)
{
    const char *bind = check->launch->binds.items[check->part];
    const char *path = pg_path_resolve(check, pg_path_of_bind(check->pool, bind));
    check_path(check, path, pg_ends_with(bind, ":rw"));
}
