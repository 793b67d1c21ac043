/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/scan/written_paths.h"

#include <fnmatch.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/scan/mounts.h"

#define MOST_LINKS 8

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
    struct location *locations; /* of the scan's first paths */
    size_t located;
};

struct pg_written *pg_written_create(struct pg_check *check, const struct pg_scan *scan)
{
    struct pg_written *written = PG_NEW(check->pool, struct pg_written);
    *written = (struct pg_written){
        check, scan, pg_alloc(check->pool, scan->paths.count, sizeof(struct location)), 0};
    return written;
}

/* Going down, not up, takes no more steps than there are real folders. */
static struct location descend(struct pg_pool *pool, const char *path)
{
    char *part = pg_copy(pool, path);
    struct stat status = {0};
    stat("/", &status);
    size_t length = 0;
    for (struct stat next; path[length]; status = next) {
        size_t end = (size_t)(strchrnul(path + length + 1, '/') - path);
        part[end] = '\0';
        if (stat(part, &next) < 0)
            break;
        part[end] = path[end];
        length = end;
    }
    part[length] = '\0';
    return (struct location){status.st_dev, status.st_ino, length ? part : "/", path + length,
                             false};
}

/* Follows a dangling link too, to where its target would be. */
static struct location locate(struct pg_pool *pool, const char *path)
{
    struct location location = descend(pool, path);
    for (int links = 0; *location.rest && links < MOST_LINKS; links++) {
        const char *after = strchrnul(location.rest + 1, '/');
        const char *link =
            pg_format(pool, "%s%.*s", location.part, (int)(after - location.rest), location.rest);
        char target[PATH_MAX];
        ssize_t length = readlink(link, target, sizeof target);
        if (length < 0)
            break;
        location =
            descend(pool, pg_path_join(pool, location.part,
                                       pg_format(pool, "%.*s%s", (int)length, target, after)));
    }
    location.vague = strstr(location.rest, "/..") != NULL;
    location.rest = pg_clean_path(pool, location.rest);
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

static bool is_written(const struct pg_written *written, const struct location *source,
                       size_t before)
{
    folders above = folders_above(written->check->pool, source);
    for (size_t i = 0; i < before && i < written->located; i++) {
        enum pg_path_use use = written->scan->paths.items[i].use;
        if (use != PG_PATH_ENTERED && covers(&written->locations[i], use, source, above))
            return true;
    }
    return false;
}

/* What the script copies or moves to a new place may turn out to be a link. */
static bool is_below_copy(const struct pg_written *written, const struct location *location)
{
    for (size_t i = 0; i < written->located; i++) {
        const struct location *copy = &written->locations[i];
        if (written->scan->paths.items[i].use == PG_PATH_FILLED && *copy->rest &&
            copy->device == location->device && copy->inode == location->inode &&
            pg_after(pg_after(location->rest, copy->rest), "/"))
            return true;
    }
    return false;
}

static void locate_paths(struct pg_written *written, size_t count)
{
    for (size_t i = written->located; i < count && i < written->scan->paths.count; i++) {
        const char *path = written->scan->paths.items[i].path;
        pg_check_awaits(written->check, "%s", path);
        struct location location = locate(written->check->pool, path);
        location.vague |= is_below_copy(written, &location);
        written->locations[written->located++] = location;
    }
}

bool pg_written_covers(struct pg_written *written, const struct pg_script_bind *bind)
{
    locate_paths(written, bind->paths_before);
    struct location source = locate(written->check->pool, bind->source);
    return is_written(written, &source, bind->paths_before);
}

struct credential {
    struct location location;
    folders above;
    pg_strings parts; /* of its path */
};

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

/* One that is written directly inside the credential counts too, since that may be a folder. */
static bool reaches(struct pg_pool *pool, const char *path, const struct pg_script_path *how,
                    const struct credential *credential)
{
    const struct location *wanted = &credential->location;
    struct location file = locate(pool, path);
    struct location folder = locate(pool, pg_path_folder(pool, path));
    enum pg_path_use use = how->effect == PG_PATH_GETS_FILES ? PG_PATH_MADE : how->use;
    return covers(&file, use, wanted, credential->above) ||
           (!*wanted->rest && folder.device == wanted->device && folder.inode == wanted->inode);
}

static bool copy_reaches(struct pg_pool *pool, const struct pg_script_path *copy, const char *name,
                         const struct credential *credential)
{
    const char *path = pg_path_join(pool, copy->path, name);
    return !(copy->effect == PG_PATH_GETS_FILES && is_folder(path)) &&
           reaches(pool, path, copy, credential);
}

static bool stages(struct pg_pool *pool, const struct pg_script_path *write,
                   const struct credential *credential)
{
    if ((!write->names.count || !is_folder(write->path)) &&
        reaches(pool, write->path, write, credential))
        return true;
    PG_EACH (name, write->names) {
        if (copy_reaches(pool, write, *name, credential))
            return true;
        PG_EACH (part, credential->parts)
            if (**part && fnmatch(*name, *part, 0) == 0 &&
                copy_reaches(pool, write, *part, credential))
                return true;
    }
    return false;
}

bool pg_written_stages(struct pg_check *check, const struct pg_scan *scan, const char *path,
                       bool mode_counts)
{
    struct pg_pool *pool = check->pool;
    struct credential credential = {locate(pool, path), .parts = pg_split(pool, path, '/')};
    credential.above = folders_above(pool, &credential.location);
    PG_EACH (each, scan->paths) {
        if (each->use == PG_PATH_ENTERED || each->effect == PG_PATH_GETS_NOTHING ||
            (each->effect == PG_PATH_GETS_MODE && !mode_counts))
            continue;
        pg_check_awaits(check, "%s", each->path);
        if (stages(pool, each, &credential))
            return true;
    }
    return false;
}

static bool can_enter(const struct pg_written *written, size_t index)
{
    const struct location *location = &written->locations[index];
    const char *folder = pg_format(written->check->pool, "%s/.", location->part);
    if (!*location->rest)
        return access(folder, X_OK) == 0;
    return access(folder, W_OK | X_OK) == 0 && is_written(written, location, index);
}

bool pg_written_folders_exist(struct pg_written *written, const struct pg_script_bind *bind)
{
    locate_paths(written, bind->paths_before);
    for (size_t i = 0; i < bind->paths_before && i < written->located; i++)
        if (written->scan->paths.items[i].use == PG_PATH_ENTERED && !can_enter(written, i))
            return false;
    return true;
}
