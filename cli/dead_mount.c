/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/dead_mount.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "os/worker.h"

#define WATCH_INTERVAL_MS PG_SECOND

bool pg_mount_try(struct pg_pool *pool, const struct pg_mount_watch *watch,
                  void (*body)(struct pg_pool *pool, void *context), void *context,
                  struct pg_error *error)
{
    struct pg_worker worker = {0};
    if (!pg_worker_fork(pool, &worker, body, context, error))
        return false;
    bool ended = pg_worker_reap(&worker, pg_deadline_in(watch->timeout));
    pg_worker_stop(&worker);
    return ended || pg_fail(pool, error, "%s gave no answer within %s; look for a hung mount",
                            watch->what, pg_format_duration(pool, watch->timeout));
}

/* NFS answers a stat from its cache, but always takes this to the server. */
static void ask_server(struct pg_pool *pool, void *path)
{
    (void)pool;
    statvfs(path, &(struct statvfs){0});
}

bool pg_mount_answers(struct pg_pool *pool, const struct pg_mount_watch *watch,
                      struct pg_error *error)
{
    return pg_mount_try(pool, watch, ask_server, pg_copy(pool, watch->path), error);
}

int pg_mount_run_watched(struct pg_pool *pool, const struct pg_mount_watch *watch,
                         int (*body)(void *context), void *context, struct pg_error *error)
{
    if (!pg_mount_answers(pool, watch, error))
        return -1;
    fflush(NULL);
    signal(SIGCHLD, SIG_DFL); /* if the caller had it ignored, the status would be lost */
    struct pg_worker copy = {.pid = fork()};
    if (copy.pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        _exit(body(context));
    }
    if (copy.pid < 0) {
        pg_fail_errno(pool, error, "cannot start a worker");
        return -1;
    }

    while (!pg_worker_reap(&copy, pg_deadline_in(WATCH_INTERVAL_MS))) {
        /* A copy that has finished meanwhile has printed its result, and that stands. */
        if (!pg_mount_answers(pool, watch, error) && !pg_worker_reap(&copy, 0)) {
            pg_worker_stop(&copy);
            return -1;
        }
    }
    if (WIFEXITED(copy.status))
        return WEXITSTATUS(copy.status);
    /* Usually SIGPIPE, from a reader that has seen enough. End as the command itself would have. */
    raise(WTERMSIG(copy.status));
    pg_fail(pool, error, "the worker was killed by signal %d", WTERMSIG(copy.status));
    return -1;
}
