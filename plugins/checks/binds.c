/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Can the job's user use each path that Bind= or --pilot-bind declares? */
#include <errno.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/path_lookup.h"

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
}

void pg_check_binds(struct pg_check *check)
{
    PG_EACH (bind, check->launch->binds) {
        const char *path = pg_path_resolve(check, pg_path_of_bind(check->pool, *bind));
        check_path(check, path, pg_ends_with(*bind, ":rw"));
    }
}
