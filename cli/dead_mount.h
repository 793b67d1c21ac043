/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps a command from waiting for ever on a mount whose server has gone. */
#ifndef PG_CLI_DEAD_MOUNT_H
#define PG_CLI_DEAD_MOUNT_H

#include "base/error.h"
#include "base/units.h"

struct pg_mount_watch {
    const char *what; /* for the error */
    const char *path;
    pg_millis timeout; /* for one answer */
};

/* Rehearses `body` in a worker. False if it has not ended in time. The path is not used. */
bool pg_mount_try(struct pg_pool *pool, const struct pg_mount_watch *watch,
                  void (*body)(struct pg_pool *pool, void *context), void *context,
                  struct pg_error *error);

/* Does the path's file system answer? An error, such as that there is no such path, is an answer.
 */
bool pg_mount_answers(struct pg_pool *pool, const struct pg_mount_watch *watch,
                      struct pg_error *error);

/*
 * Runs `body` in a copy of this process, with the same output, for as long as the path's file
 * system goes on answering: a large folder may take any time. Returns what `body` does, or -1.
 */
int pg_mount_run_watched(struct pg_pool *pool, const struct pg_mount_watch *watch,
                         int (*body)(void *context), void *context, struct pg_error *error);

#endif
