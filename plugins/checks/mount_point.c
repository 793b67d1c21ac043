/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Mount: is a file system mounted at the path, and does it answer? */
#include <errno.h>
#include <sys/vfs.h>

#include "base/text.h"
#include "checks/file_system.h"
#include "checks/path_lookup.h"

static void check_table(struct pg_check *check, const char *path)
{
    struct pg_pool *pool = check->pool;
    const char *node = check->launch->node;
    struct pg_file_system system = pg_file_system_of(pool, path);
    if (!system.folder)
        pg_add_finding(pool, &check->findings, PG_CHECK_FAILED,
                       "/proc/self/mounts on %s does not show what is mounted at %s", node, path);
    else if (*system.below || system.awaited_mount)
        pg_add_finding(pool, &check->findings, PG_MOUNT_MISSING, "nothing is mounted at %s on %s",
                       path, node)
            ->detail =
            pg_format(pool, "It only lies on the mount %s.", pg_file_system_text(pool, &system));
}

/* stat may be answered from a cache, but statfs goes to the server or the daemon. */
void pg_check_mount(struct pg_check *check)
{
    const char *path = pg_path_resolve(check, check->launch->mounts.items[check->part]);
    struct stat status;
    struct statfs ignored;
    int number = pg_path_stat(check, path, &status);
    if (number == 0 && statfs(path, &ignored) < 0 && errno != ENOSYS)
        number = errno;
    if (number == ENOENT)
        pg_path_report_missing(check, PG_MOUNT_MISSING, path, NULL);
    else if (number)
        pg_path_report_unusable(check, PG_MOUNT_MISSING, "use", path, number);
    else
        check_table(check, path);
}
