/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/written.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "checks/scan/mounts.h"
#include "core/path.h"
#include "core/text.h"

/* Links and mounts give one file many paths. Two paths are compared by where they lead. */
struct location {
    dev_t device;
    ino_t inode;      /* of the longest part that exists */
    const char *part; /* that part; NULL until it is located */
    const char *rest; /* empty, or starts with a slash */
    bool vague;       /* the rest may lead anywhere */
};

struct pg_written {
    struct pg_check *check;
    const struct pg_scan *scan;
    struct location *locations; /* of the scan's paths */
};

struct pg_written *pg_written_create(struct pg_check *check, const struct pg_scan *scan)
{
    struct pg_written *written = PG_NEW(check->pool, struct pg_written);
    *written = (struct pg_written){
        check, scan, pg_alloc(check->pool, scan->paths.count, sizeof(struct location))};
    return written;
}

static struct location locate(struct pg_pool *pool, const char *path)
{
    /* Going down, not up, takes as many steps as there are real folders. */
    char *part = pg_copy(pool, path);
    struct stat status = {0};
    struct stat next;
    size_t length = 0;
    stat("/", &status);
    bool dangles = false;
    while (path[length]) {
        size_t end = (size_t)(strchrnul(path + length + 1, '/') - path);
        part[end] = '\0';
        if (stat(part, &next) < 0) {
            dangles = lstat(part, &next) == 0;
            break;
        }
        part[end] = path[end];
        status = next;
        length = end;
    }
    part[length] = '\0';
    const char *rest = path + length;
    return (struct location){status.st_dev, status.st_ino, length ? part : "/",
                             pg_clean_path(pool, rest), dangles || strstr(rest, "/..")};
}

static const struct location *location_of(struct pg_written *written, size_t index)
{
    struct location *location = &written->locations[index];
    if (!location->part)
        *location = locate(written->check->pool, written->scan->paths.items[index].path);
    return location;
}

static bool is_within(const char *path, const char *folder)
{
    const char *rest = pg_after(path, folder);
    return rest && (!*rest || *rest == '/');
}

typedef PG_LIST(struct stat) folders;

/* Those that really hold it, whatever links its path goes through. */
static folders folders_above(struct pg_pool *pool, const struct location *location)
{
    folders above = {0};
    char real[PATH_MAX];
    struct stat status;
    if (!realpath(location->part, real))
        return above;
    for (char *slash; (slash = strrchr(real, '/'));) {
        *slash = '\0';
        if (stat(slash == real ? "/" : real, &status) == 0)
            PG_PUSH(pool, &above, status);
    }
    return above;
}

static bool covers(const struct location *path, enum pg_path_use use, const struct location *source,
                   folders above)
{
    if (path->vague || source->vague)
        return true;
    if (path->device == source->device && path->inode == source->inode)
        return is_within(path->rest, source->rest) ||
               (use == PG_PATH_FILLED && is_within(source->rest, path->rest));
    if (use == PG_PATH_FILLED && !*path->rest)
        PG_EACH (folder, above)
            if (folder->st_dev == path->device && folder->st_ino == path->inode)
                return true;
    return false;
}

static bool is_written(struct pg_written *written, const struct location *source, size_t before)
{
    const struct pg_scan *scan = written->scan;
    folders above = folders_above(written->check->pool, source);
    for (size_t i = 0; i < before && i < scan->paths.count; i++) {
        enum pg_path_use use = scan->paths.items[i].use;
        if (use != PG_PATH_ENTERED && covers(location_of(written, i), use, source, above))
            return true;
    }
    return false;
}

bool pg_written_covers(struct pg_written *written, const struct pg_script_bind *bind)
{
    if (!bind->paths_before)
        return false;
    struct location source = locate(written->check->pool, bind->source);
    return is_written(written, &source, bind->paths_before);
}

bool pg_written_folders_exist(struct pg_written *written, const struct pg_script_bind *bind)
{
    const struct pg_scan *scan = written->scan;
    for (size_t i = 0; i < bind->paths_before && i < scan->paths.count; i++) {
        const struct pg_script_path *path = &scan->paths.items[i];
        if (path->use == PG_PATH_ENTERED &&
            access(pg_format(written->check->pool, "%s/.", path->path), X_OK) < 0 &&
            !is_written(written, location_of(written, i), i))
            return false;
    }
    return true;
}
