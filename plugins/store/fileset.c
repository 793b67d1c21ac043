/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/fileset.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "os/file.h"
#include "store/pairs_file.h"

#define LARGEST_HASHED_BYTES (PG_MIB / 4)

/*
 * Two edits within one tick of the file system's clock leave the same times, and the coarsest tick
 * is two seconds. It is counted on our own clock, since a file server's may be far off.
 */
#define LONGEST_TICK_MS 2100

static bool is_behind_closed_folder(struct pg_pool *pool, const char *path)
{
    char real[PATH_MAX];
    struct stat folder;
    for (path = realpath(path, real); path && path[1];) {
        path = pg_path_folder(pool, path);
        if (stat(path, &folder) < 0 || !(folder.st_mode & S_IXOTH))
            return true;
    }
    return !path;
}

static struct pg_fileset_entry read_from_disk(struct pg_pool *pool, struct pg_trust trust,
                                              const char *path)
{
    struct pg_fileset_entry entry = {.path = pg_copy(pool, path)};
    struct pg_file file;
    if (!pg_file_read(pool, path, PG_CONFIG_MAX_BYTES, &file, &entry.error))
        return entry;
    if (!trust.anyone && !pg_file_trusted(pool, path, &file.status, trust.slurm_user, &entry.error))
        return entry;

    if (strlen(file.bytes) == file.length) {
        entry.text = file.bytes;
        entry.is_private = !(file.status.st_mode & S_IROTH) || is_behind_closed_folder(pool, path);
        return entry;
    }
    unsigned line = 1;
    for (const char *at = file.bytes; *at; at++)
        line += *at == '\n';
    pg_fail(pool, &entry.error, "%s:%u: has a NUL byte; save it as UTF-8 text, not UTF-16", path,
            line);
    return entry;
}

const struct pg_fileset_entry *pg_fileset_find(const struct pg_fileset *fileset, const char *path)
{
    PG_EACH (entry, fileset->files)
        if (pg_equal(entry->path, path))
            return entry;
    return NULL;
}

static const char *read_entry(struct pg_reader *reader, struct pg_pool *pool, const char *path,
                              struct pg_error *error)
{
    struct pg_fileset *fileset = (struct pg_fileset *)reader;
    if (!fileset->sealed && !pg_fileset_find(fileset, path))
        PG_PUSH(fileset->pool, &fileset->files,
                read_from_disk(fileset->pool, fileset->trust, path));

    const struct pg_fileset_entry *entry = pg_fileset_find(fileset, path);
    if (entry) {
        *error = entry->error;
        reader->is_private = entry->is_private;
        return entry->text;
    }
    errno = ENOENT;
    pg_fail_errno(pool, error, "cannot read %s", path);
    return NULL;
}

struct pg_fileset *pg_fileset_create(struct pg_pool *pool, struct pg_trust trust)
{
    struct pg_fileset *fileset = PG_NEW(pool, struct pg_fileset);
    *fileset = (struct pg_fileset){.reader = {.read = read_entry}, .pool = pool, .trust = trust};
    return fileset;
}

/* Opens the file, since NFS answers a bare stat from a cache for up to a minute. */
static bool take_stamp(struct pg_pool *scratch, const char *path, struct pg_file_stamp *stamp)
{
    struct stat file;
    bool is_in_open_folder = pg_file_is_in_open_folder(scratch, path);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return false;
    bool known = fstat(fd, &file) == 0;
    close(fd);
    if (known)
        *stamp = (struct pg_file_stamp){.device = file.st_dev,
                                        .inode = file.st_ino,
                                        .size = file.st_size,
                                        .modified = file.st_mtim,
                                        .changed = file.st_ctim,
                                        .mode = file.st_mode,
                                        .is_in_open_folder = is_in_open_folder,
                                        .owner = file.st_uid,
                                        .group = file.st_gid};
    return known;
}

static bool same_time(struct timespec one, struct timespec other)
{
    return one.tv_sec == other.tv_sec && one.tv_nsec == other.tv_nsec;
}

static bool same_stamp(const struct pg_file_stamp *one, const struct pg_file_stamp *other)
{
    return one->device == other->device && one->inode == other->inode && one->size == other->size &&
           same_time(one->modified, other->modified) && same_time(one->changed, other->changed) &&
           one->mode == other->mode && one->is_in_open_folder == other->is_in_open_folder &&
           one->owner == other->owner && one->group == other->group;
}

const char *pg_fileset_fingerprint(struct pg_pool *pool, const char *path)
{
    struct pg_file file;
    struct pg_error ignored;
    bool was_read = pg_file_read(pool, path, LARGEST_HASHED_BYTES, &file, &ignored);
    if (!was_read && stat(path, &file.status) < 0)
        return "absent";
    return pg_format(pool, "%ju %jd %jd.%ld %" PRIx64, (uintmax_t)file.status.st_ino,
                     (intmax_t)file.status.st_size, (intmax_t)file.status.st_mtim.tv_sec,
                     file.status.st_mtim.tv_nsec, was_read ? pg_hash(file.bytes, file.length) : 0);
}

static bool entry_changed(struct pg_pool *scratch, struct pg_trust trust,
                          struct pg_fileset_entry *entry)
{
    if (entry->fingerprint)
        return !pg_equal(entry->fingerprint, pg_fileset_fingerprint(scratch, entry->path));
    struct pg_file_stamp stamp = {0};
    if (!take_stamp(scratch, entry->path, &stamp) || !same_stamp(&stamp, &entry->stamp)) {
        entry->stamp = stamp;
        entry->stamp_settles_at = pg_deadline_in(LONGEST_TICK_MS);
        entry->stamp_is_verified = false;
    }
    if (entry->stamp_is_verified)
        return false;

    bool settled = pg_deadline_left_ms(entry->stamp_settles_at) == 0;
    struct pg_fileset_entry now = read_from_disk(scratch, trust, entry->path);
    if (!pg_equal(now.text, entry->text) || !pg_equal(now.error.message, entry->error.message) ||
        now.is_private != entry->is_private)
        return true;
    /* An I/O error can end without any change to the file. */
    entry->stamp_is_verified = settled && (now.text || !now.error.number);
    return false;
}

bool pg_fileset_changed(struct pg_pool *scratch, struct pg_fileset *fileset)
{
    PG_EACH (entry, fileset->files)
        if (entry_changed(scratch, fileset->trust, entry))
            return true;
    return false;
}

uint64_t pg_fileset_hash(const struct pg_fileset *fileset)
{
    uint64_t hash = 0;
    PG_EACH (entry, fileset->files)
        if (entry->text)
            hash = hash * 31 + pg_hash(entry->text, strlen(entry->text));
    return hash;
}

static const char *saved_path(struct pg_pool *pool, const char *data_dir, const char *origin)
{
    return pg_format(pool, "%s/last-good.%u.%016" PRIx64 ".%s", data_dir, geteuid(),
                     pg_hash(origin, strlen(origin)), pg_path_name(origin));
}

bool pg_fileset_save(struct pg_pool *pool, const struct pg_fileset *fileset, const char *data_dir,
                     const char *origin, struct pg_error *error)
{
    pg_pairs message = {0};
    PG_EACH (entry, fileset->files) {
        if (entry->text) {
            pg_pairs_add(pool, &message, "path", entry->path);
            pg_pairs_add(pool, &message, "text", entry->text);
            if (!entry->is_private)
                pg_pairs_add(pool, &message, "public", entry->path);
        }
    }
    return pg_pairs_file_save(pool, saved_path(pool, data_dir, origin), message,
                              fileset->trust.slurm_user, error);
}

struct pg_fileset *pg_fileset_restore(struct pg_pool *pool, const char *data_dir,
                                      const char *origin)
{
    pg_pairs message = pg_pairs_file_load(pool, saved_path(pool, data_dir, origin));
    if (!message.count)
        return NULL;

    pg_strings paths = pg_pairs_get_all(pool, message, "path");
    pg_strings texts = pg_pairs_get_all(pool, message, "text");
    pg_strings public = pg_pairs_get_all(pool, message, "public");
    struct pg_fileset *fileset = pg_fileset_create(pool, (struct pg_trust){0});
    for (size_t i = 0; i < paths.count && i < texts.count; i++)
        PG_PUSH(pool, &fileset->files,
                (struct pg_fileset_entry){.path = paths.items[i],
                                          .text = texts.items[i],
                                          .is_private = !pg_strings_have(public, paths.items[i])});
    fileset->sealed = true;
    return fileset;
}
