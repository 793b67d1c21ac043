/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whole files: read within a limit, read only if trusted, written all at once. */
#ifndef PG_OS_FILE_H
#define PG_OS_FILE_H

#include <sys/stat.h>

#include "base/error.h"
#include "base/list.h"

struct pg_file {
    char *bytes; /* with a NUL after them */
    size_t length;
    struct stat status;
};

/*
 * Reads a regular file, and never blocks on a FIFO. error->number is the errno of opening it,
 * EISDIR, ENODEV for any other kind of file, or EFBIG past the limit.
 */
bool pg_file_read(struct pg_pool *pool, const char *path, size_t most_bytes, struct pg_file *file,
                  struct pg_error *error);

/* The same, for a caller that needs no cause: its text, or NULL. */
const char *pg_file_text(struct pg_pool *pool, const char *path, size_t most_bytes);

/* Reads an open descriptor of any kind to its end. `name` is for the error. */
bool pg_file_read_stream(struct pg_pool *pool, int fd, const char *name, size_t most_bytes,
                         struct pg_file *file, struct pg_error *error);

/* Could anyone put another file in its place? */
bool pg_file_is_in_open_folder(struct pg_pool *pool, const char *path);

/* Is it safe to obey this file? Only root, this process's user and `also` may have a say in it. */
bool pg_file_trusted(struct pg_pool *pool, const char *path, const struct stat *status, uid_t also,
                     struct pg_error *error);

/*
 * Is it closed to all but its owner? In a Secret its group may read it too: the kubelet insists on
 * that where the pod has an fsGroup.
 */
bool pg_file_is_private(struct pg_pool *pool, const char *path, const struct stat *status);

/* Do both exist, and are they one file? `other` may be NULL. */
bool pg_file_is_same(const char *one, const char *other);

/* Writes all the bytes, or fails with errno. */
bool pg_file_write_all(int fd, const char *bytes, size_t length);

/* Readers, and a restart after a crash, see the old file or the new one. */
bool pg_file_replace(struct pg_pool *pool, const char *path, const char *bytes, size_t length,
                     mode_t mode, struct pg_error *error);

/* Waits until a file or a folder is on the disk. Returns 0 or an errno. */
int pg_file_sync(const char *path);
/* Makes a folder and any missing parent. The folder itself gets `mode` if it is new. */
bool pg_file_make_folder(struct pg_pool *pool, const char *path, mode_t mode,
                         struct pg_error *error);

/* What follows `prefix` in each name that has it, in no order. An unreadable folder has none. */
pg_strings pg_file_list_folder(struct pg_pool *pool, const char *path, const char *prefix);

#endif
