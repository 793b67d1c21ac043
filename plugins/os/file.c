/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"

struct reading {
    int fd;
    size_t most_bytes;
    struct pg_file *file;
    int number;
};

/* The size in the file's status is no promise: it may grow, and files in /proc give none. */
static void read_bytes(struct pg_pool *pool, void *context)
{
    struct reading *reading = context;
    struct pg_text text = {.pool = pool};
    char block[16384];
    ssize_t length;
    while ((length = read(reading->fd, block, sizeof block)) != 0) {
        if (length > 0)
            pg_text_add_bytes(&text, block, (size_t)length);
        else if (errno != EINTR)
            reading->number = errno;
        if (text.length > reading->most_bytes)
            reading->number = EFBIG;
        if (reading->number)
            return;
    }
    reading->file->bytes = pg_text_string(&text);
    reading->file->length = text.length;
}

/* Returns 0 or an errno. */
static int read_open_file(struct pg_pool *pool, int fd, size_t most_bytes, struct pg_file *file)
{
    struct reading reading = {fd, most_bytes, file, 0};
    if (fstat(fd, &file->status) < 0)
        return errno;
    if (!S_ISREG(file->status.st_mode))
        return S_ISDIR(file->status.st_mode) ? EISDIR : ENODEV;
    if ((size_t)file->status.st_size > most_bytes)
        return EFBIG;
    return pg_pool_try(pool, read_bytes, &reading) ? reading.number : ENOMEM;
}

static bool fail_to_read(struct pg_pool *pool, const char *path, size_t most_bytes, int number,
                         struct pg_error *error)
{
    errno = number;
    if (number == EFBIG)
        pg_fail(pool, error, "%s is larger than the limit of %zu KiB", path, most_bytes >> 10);
    else if (number == ENODEV)
        pg_fail(pool, error, "%s is not a regular file", path);
    else
        pg_fail_errno(pool, error, "cannot read %s", path);
    error->number = number;
    return false;
}

bool pg_file_read(struct pg_pool *pool, const char *path, size_t most_bytes, struct pg_file *file,
                  struct pg_error *error)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    int number = fd < 0 ? errno : read_open_file(pool, fd, most_bytes, file);
    if (fd >= 0)
        close(fd);
    return number == 0 || fail_to_read(pool, path, most_bytes, number, error);
}

const char *pg_file_text(struct pg_pool *pool, const char *path, size_t most_bytes)
{
    struct pg_file file = {0};
    return pg_file_read(pool, path, most_bytes, &file, &(struct pg_error){0}) ? file.bytes : NULL;
}

bool pg_file_read_stream(struct pg_pool *pool, int fd, const char *name, size_t most_bytes,
                         struct pg_file *file, struct pg_error *error)
{
    struct reading reading = {fd, most_bytes, file, 0};
    read_bytes(pool, &reading);
    return reading.number == 0 || fail_to_read(pool, name, most_bytes, reading.number, error);
}

static bool others_can_write(const struct stat *status)
{
    return status->st_mode & S_IWOTH || (status->st_mode & S_IWGRP && status->st_gid != 0);
}

static bool is_roots_link(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 && S_ISLNK(status.st_mode) && status.st_uid == 0;
}

/*
 * Is it in a ConfigMap or a Secret of Kubernetes? Such a folder is mounted read-only, whatever its
 * mode says, and root links each name in it through "..data".
 *
 * A read-only mount alone proves little, since the same folder may be writable by another path.
 * Whoever used that path would own the links that they made there.
 */
static bool is_projected(struct pg_pool *pool, const char *path)
{
    const char *folder = pg_path_folder(pool, path);
    struct statvfs mount;
    return is_roots_link(path) && is_roots_link(pg_path_join(pool, folder, "..data")) &&
           statvfs(folder, &mount) == 0 && mount.f_flag & ST_RDONLY;
}

bool pg_file_is_in_open_folder(struct pg_pool *pool, const char *path)
{
    struct stat folder;
    return stat(pg_path_folder(pool, path), &folder) == 0 && folder.st_mode & S_IWOTH &&
           !(folder.st_mode & S_ISVTX) && !is_projected(pool, path);
}

bool pg_file_trusted(struct pg_pool *pool, const char *path, const struct stat *status, uid_t also,
                     struct pg_error *error)
{
    uid_t owner = status->st_uid;
    if (owner != 0 && owner != geteuid() && owner != also)
        return pg_fail(pool, error, "%s belongs to uid %u, not to root or the daemon's user", path,
                       owner);
    if (others_can_write(status))
        return pg_fail(pool, error, "%s is writable by others (mode %04o)", path,
                       status->st_mode & ALLPERMS);
    if (pg_file_is_in_open_folder(pool, path))
        return pg_fail(pool, error, "%s is in a folder that is writable by others", path);
    return true;
}

bool pg_file_is_private(struct pg_pool *pool, const char *path, const struct stat *status)
{
    mode_t shared = status->st_mode & (S_IRWXG | S_IRWXO);
    return !shared || (shared == S_IRGRP && is_projected(pool, path));
}

bool pg_file_is_same(const char *one, const char *other)
{
    struct stat left;
    struct stat right;
    return other && stat(one, &left) == 0 && stat(other, &right) == 0 &&
           left.st_dev == right.st_dev && left.st_ino == right.st_ino;
}

bool pg_file_write_all(int fd, const char *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = write(fd, bytes + done, length - done);
        if (written < 0 && errno != EINTR)
            return false;
        if (written > 0)
            done += (size_t)written;
    }
    return true;
}

bool pg_file_replace(struct pg_pool *pool, const char *path, const char *bytes, size_t length,
                     mode_t mode, struct pg_error *error)
{
    char *draft = pg_format(pool, "%s.XXXXXX", path);
    int fd = mkostemp(draft, O_CLOEXEC);
    if (fd < 0)
        return pg_fail_errno(pool, error, "cannot write %s", path);
    bool replaced = pg_file_write_all(fd, bytes, length) && fchmod(fd, mode) == 0 &&
                    fsync(fd) == 0 && rename(draft, path) == 0;
    int number = errno;
    close(fd);
    if (replaced)
        return true;
    unlink(draft);
    errno = number;
    return pg_fail_errno(pool, error, "cannot write %s", path);
}

/* Some file systems cannot sync a folder, and say so with EINVAL. */
int pg_file_sync(const char *path)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno;
    int number = fsync(fd) < 0 && errno != EINVAL ? errno : 0;
    close(fd);
    return number;
}

bool pg_file_make_folder(struct pg_pool *pool, const char *path, mode_t mode,
                         struct pg_error *error)
{
    struct pg_text so_far = {.pool = pool};
    pg_strings parts = pg_split(pool, path, '/');
    PG_EACH (part, parts) {
        pg_text_format(&so_far, "%s%s", so_far.length || *path == '/' ? "/" : "", *part);
        const char *folder = pg_text_string(&so_far);
        mode_t wanted = part == &parts.items[parts.count - 1] ? mode : 0755;
        /* The daemons' umask is not ours to change, and may be anything. */
        if (mkdir(folder, wanted) == 0)
            chmod(folder, wanted);
        else if (errno != EEXIST)
            return pg_fail_errno(pool, error, "cannot make %s", folder);
    }
    return true;
}

struct listing {
    DIR *folder;
    const char *prefix;
    pg_strings names;
};

static void list(struct pg_pool *pool, void *context)
{
    struct listing *listing = context;
    for (const struct dirent *entry; (entry = readdir(listing->folder));) {
        const char *rest = pg_after(entry->d_name, listing->prefix);
        if (rest)
            PG_PUSH(pool, &listing->names, pg_copy(pool, rest));
    }
}

pg_strings pg_file_list_folder(struct pg_pool *pool, const char *path, const char *prefix)
{
    struct listing listing = {.folder = opendir(path), .prefix = prefix};
    if (!listing.folder)
        return listing.names;
    bool whole = pg_pool_try(pool, list, &listing);
    closedir(listing.folder);
    return whole ? listing.names : (pg_strings){0};
}
