/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/file_system.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "os/file.h"

#define MOST_LINKS 8

static const char *link_target(struct pg_pool *pool, const char *link)
{
    char target[PATH_MAX];
    ssize_t length = readlink(link, target, sizeof target);
    return length < 0 ? NULL : pg_copy_bytes(pool, target, (size_t)length);
}

/* Unlike realpath, this asks nothing of the last file system, which may be dead. */
static const char *opened_path(struct pg_pool *pool, const char *path)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    const char *real = link_target(pool, pg_format(pool, "/proc/self/fd/%d", fd));
    close(fd);
    return real;
}

/* With its links resolved as far as it exists, and from there on as written. NULL if unknown. */
static const char *physical_path(struct pg_pool *pool, const char *path)
{
    const char *start = path;
    const char *rest = "";
    for (int links = 0;;) {
        const char *real = opened_path(pool, start);
        if (real)
            return *rest ? pg_path_join(pool, real, rest) : real;
        if (pg_equal(start, "/") || pg_equal(start, "."))
            return NULL;
        const char *target = links < MOST_LINKS ? link_target(pool, start) : NULL;
        const char *name = pg_path_name(start);
        start = pg_path_folder(pool, start);
        links += target != NULL;
        if (target)
            start = pg_path_join(pool, start, target);
        else if (*name)
            rest = *rest ? pg_path_join(pool, name, rest) : name;
    }
}

/* The path's part below the folder, or NULL if it lies elsewhere. */
static const char *part_below(const char *path, const char *folder)
{
    const char *rest = pg_after(path, folder);
    if (!rest || !*rest || pg_equal(folder, "/"))
        return rest;
    return pg_after(rest, "/");
}

/* The folder of an indirect map is never mounted on: each name in it is. */
static const char *awaited_mount(struct pg_pool *pool, const struct mntent *mount,
                                 const char *below)
{
    if (!pg_equal(mount->mnt_type, "autofs"))
        return NULL;
    if (!hasmntopt(mount, "indirect"))
        return pg_copy(pool, mount->mnt_dir);
    const char *key = pg_copy_bytes(pool, below, strcspn(below, "/"));
    return *key ? pg_path_join(pool, mount->mnt_dir, key) : NULL;
}

/* The line that tells which mount the path lies on, or NULL. Unlike statx, Linux 4 has it too. */
static const char *mount_id(struct pg_pool *pool, const char *path)
{
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    const char *info = pg_file_text(pool, pg_format(pool, "/proc/self/fdinfo/%d", fd), PATH_MAX);
    close(fd);
    const char *line = info ? strstr(info, "mnt_id:") : NULL;
    return line ? pg_copy_bytes(pool, line, strcspn(line, "\n")) : NULL;
}

/* A mount stays in the table when another covers a folder above it, in no fixed order. */
static bool is_covered(struct pg_pool *pool, const char *folder)
{
    const char *id = pg_equal(folder, "/") ? NULL : mount_id(pool, folder);
    return id && pg_equal(id, mount_id(pool, pg_path_folder(pool, folder)));
}

/* Of the mounts on one folder, the latest covers the others. */
struct pg_file_system pg_file_system_of(struct pg_pool *pool, const char *path)
{
    struct pg_file_system system = {0};
    const char *real = strlen(path) < PATH_MAX ? physical_path(pool, path) : NULL;
    FILE *mounts = real ? setmntent("/proc/self/mounts", "re") : NULL;
    if (!mounts)
        return system;
    for (const struct mntent *mount; (mount = getmntent(mounts));) {
        const char *below = part_below(real, mount->mnt_dir);
        if (below && (!system.folder || strlen(mount->mnt_dir) >= strlen(system.folder)) &&
            !is_covered(pool, mount->mnt_dir))
            system = (struct pg_file_system){.folder = pg_copy(pool, mount->mnt_dir),
                                             .type = pg_copy(pool, mount->mnt_type),
                                             .source = pg_copy(pool, mount->mnt_fsname),
                                             .below = below,
                                             .awaited_mount = awaited_mount(pool, mount, below)};
    }
    endmntent(mounts);
    return system;
}

const char *pg_file_system_text(struct pg_pool *pool, const struct pg_file_system *system)
{
    return pg_printable(
        pool, pg_format(pool, "%s (%s, from %s)", system->folder, system->type, system->source));
}

bool pg_file_system_is_automount(const char *path)
{
    struct statfs system;
    int fd = open(path, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool automount = fstatfs(fd, &system) == 0 && system.f_type == AUTOFS_SUPER_MAGIC;
    close(fd);
    return automount;
}
