/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/outbox_thread.h"

#include <unistd.h>

#include "base/text.h"
#include "launch/node/outbox.h"
#include "os/thread.h"
#include "slurm/daemon.h"
#include "spank/daemon_io.h"
#include "spank/idle_watch.h"

static struct {
    pthread_t thread;
    bool runs;
    pthread_t starter;
    pid_t session; /* in which the thread was started; 0 once slurmd has left that */
    struct pg_pool pool;
    const char *folder; /* named once, since a reconfigure may free the setting */
    struct pg_outbox_sender outbox;
    struct pg_idle_watch idle;
} sender;

static void *run(void *unused)
{
    struct pg_daemon_io daemon = pg_daemon_io_open(NULL);
    daemon.folder = sender.folder;
    sender.outbox.io = &daemon.io;
    while (!sender.outbox.stopping) {
        struct pg_pool scratch = {0};
        pg_pool_try(&scratch, pg_idle_watch_round, &sender.idle);
        pg_pool_clear(&scratch);
        pg_outbox_send_round(&sender.outbox);
    }
    sender.outbox.io = NULL;
    return unused;
}

static void name_folder(struct pg_pool *pool, void *unused)
{
    (void)unused;
    sender.folder = pg_daemon_spool_dir(pool);
    sender.idle = (struct pg_idle_watch){sender.folder, pg_copy(pool, pg_daemon_slurm_conf()),
                                         pg_clock_now_ns()};
}

/*
 * Without -D, slurmd 22.05 forks into a new session only after loading its plugins, and a fork
 * keeps no thread. Its forks for jobs are made by other threads, and those for scripts keep the
 * session.
 */
static void restart_in_daemon(void)
{
    if (!sender.session || !pthread_equal(pthread_self(), sender.starter) ||
        getsid(0) == sender.session)
        return;
    sender.session = 0;
    pg_thread_start(&sender.thread, run, NULL);
}

void pg_outbox_thread_start(void)
{
    if (sender.runs)
        return;
    sender.runs =
        pg_pool_try(&sender.pool, name_folder, NULL) && pg_thread_start(&sender.thread, run, NULL);
    sender.starter = pthread_self();
    sender.session = getsid(0);
    if (!sender.runs || pthread_atfork(NULL, NULL, restart_in_daemon) != 0)
        pg_daemon_log(PG_LOG_ERROR, "cannot start a thread, so only launches send from the outbox");
}

void pg_outbox_thread_stop(void)
{
    sender.outbox.stopping = true;
}
