/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/claim/claim_watcher.h"

#include <errno.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "checks/claim/claim_dir.h"

#define LONGEST_WAIT_S (PG_DAY / PG_SECOND)
#define RETRY_PAUSE_MS (5 * PG_SECOND)

/*
 * The mark comes first, as for a launch. Waiting for it holds no lock on the folder, behind which
 * later checks on this node could not be killed.
 */
static void try_to_revoke(struct pg_pool *pool, struct pg_claim_files files, struct pg_error *error)
{
    files.pool = pool;
    if (pg_claim_dir_id(pool, files.folder, error))
        pg_claim_file_revoke(&files, error);
}

static void watch(struct pg_pool *pool, void *context)
{
    const struct pg_claim_files *files = context;
    struct pg_error error;
    pg_pairs nothing = {0};
    prctl(PR_SET_PDEATHSIG, 0);
    pg_channel_send(pool, PG_WORKER_CHANNEL, nothing, PG_NEVER, &error);
    if (pg_channel_receive(pool, PG_WORKER_CHANNEL, &nothing, PG_NEVER, &error) ||
        error.number != EPIPE)
        return;

    alarm(LONGEST_WAIT_S);
    /* A soft mount gives up where a hard one waits. */
    do {
        struct pg_pool scratch = {0};
        error.number = 0;
        try_to_revoke(&scratch, *files, &error);
        pg_pool_clear(&scratch);
    } while ((error.number == EIO || error.number == ETIMEDOUT) &&
             pg_deadline_pause(PG_NEVER, RETRY_PAUSE_MS));
}

struct pg_worker pg_claim_watcher_start(const struct pg_claim_files *files, pg_deadline deadline)
{
    struct pg_claim_files copy = *files;
    struct pg_worker watcher = {0};
    struct pg_error ignored;
    pg_pairs ready;
    if (pg_worker_fork(files->pool, &watcher, watch, &copy, &ignored) &&
        !pg_channel_receive(files->pool, watcher.channel, &ready, deadline, &ignored))
        pg_claim_watcher_dismiss(&watcher);
    return watcher;
}

/* The kill comes before the channel is closed, so the watcher never acts on that. */
void pg_claim_watcher_dismiss(struct pg_worker *watcher)
{
    pg_worker_stop(watcher);
    *watcher = (struct pg_worker){0};
}

void pg_claim_watcher_revoke(struct pg_worker *watcher)
{
    if (watcher->running)
        close(watcher->channel);
    *watcher = (struct pg_worker){0};
}
