/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/cgroup.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"
#include "os/file.h"

#define MOUNT_POINT "/sys/fs/cgroup"

/*
 * Version 2 has SCOPE/JOB/step_ID/slurm and SCOPE/JOB/step_ID/user/task_ID, where JOB is job_ID or
 * a SLUID. New slurmstepds wait in SCOPE/system.
 */
static const char *outside_in_version_2(struct pg_pool *pool, const char *path)
{
    pg_strings names = pg_split(pool, path, '/');
    for (size_t i = names.count; i-- > 3;) {
        const char *name = names.items[i];
        if ((pg_equal(name, "slurm") || pg_equal(name, "user")) &&
            pg_after(names.items[i - 1], "step_")) {
            names.count = i - 2;
            return pg_format(pool, "/%s/system", pg_join(pool, names, "/"));
        }
    }
    return NULL;
}

/* Version 1 has TOP/uid_ID/job_ID/step_ID, and lets processes stay in TOP. */
static const char *outside_in_version_1(struct pg_pool *pool, const char *path)
{
    const char *user = strstr(path, "/uid_");
    return user && strstr(user, "/step_") ? pg_copy_bytes(pool, path, (size_t)(user - path)) : NULL;
}

struct pg_cgroups pg_cgroups_parse(struct pg_pool *pool, const char *listing)
{
    struct pg_cgroups cgroups = {0};
    pg_strings lines = pg_split(pool, listing, '\n');
    PG_EACH (line, lines) {
        const char *controllers = pg_after(strchr(*line, ':'), ":");
        const char *path = controllers ? pg_after(strchr(controllers, ':'), ":") : NULL;
        if (!path)
            continue;
        int length = (int)(path - 1 - controllers);
        const char *folder =
            pg_format(pool, MOUNT_POINT "%s%.*s%s", length ? "/" : "", length, controllers, path);
        const char *outside =
            length ? outside_in_version_1(pool, folder) : outside_in_version_2(pool, folder);
        if (outside) {
            PG_PUSH(pool, &cgroups.inside, folder);
            PG_PUSH(pool, &cgroups.outside, outside);
        }
    }
    return cgroups;
}

struct pg_cgroups pg_cgroups_of_this_process(struct pg_pool *pool)
{
    struct pg_file file;
    struct pg_error no_cgroups;
    return pg_file_read(pool, "/proc/self/cgroup", PG_MIB, &file, &no_cgroups)
               ? pg_cgroups_parse(pool, file.bytes)
               : (struct pg_cgroups){0};
}

bool pg_cgroups_move(struct pg_pool *pool, pg_strings folders, pid_t pid, struct pg_error *error)
{
    const char *number = pg_format(pool, "%d", (int)pid);
    PG_EACH (folder, folders) {
        int fd = open(pg_concat(pool, *folder, "/cgroup.procs"), O_WRONLY | O_CLOEXEC);
        bool moved = fd >= 0 && pg_file_write_all(fd, number, strlen(number));
        if (!moved)
            pg_fail_errno(pool, error, "cannot enter the cgroup %s", *folder);
        if (fd >= 0)
            close(fd);
        if (!moved)
            return false;
    }
    return true;
}
