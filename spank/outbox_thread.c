/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/outbox_thread.h"

#include <errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/text.h"
#include "launch/node/outbox_files.h"
#include "os/random.h"
#include "os/thread.h"
#include "slurm/daemon.h"
#include "spank/report_send.h"

#define IDLE_PAUSES 4    /* an empty outbox is looked at as often as after so many failures */
#define YOUNG_REPORT_S 2 /* its own launch is still sending it */

static struct {
    pthread_t thread;
    bool runs;
    pthread_t starter;
    pid_t session; /* in which the thread was started; 0 once slurmd has left that */
    atomic_bool stopping;
    struct pg_pool pool;
    const char *folder;
} sender;

struct round {
    struct pg_rpc rpc; /* here, so that it is closed even if memory runs out */
    pg_deadline prune_at;
    bool failed;
};

static void drop(struct pg_pool *pool, const char *name, const char *cause)
{
    pg_daemon_log(PG_LOG_ERROR, pg_format(pool, "dropped a report from the outbox: %s", cause));
    pg_outbox_remove(pool, sender.folder, name);
}

/* False if the controller is silent. */
static bool send_report(struct pg_pool *pool, struct round *round, const char *name)
{
    struct pg_report report;
    struct pg_error error;
    if (!pg_outbox_read(pool, sender.folder, name, &report, &error)) {
        if (!error.number || error.number == EFBIG)
            drop(pool, name, error.message);
        return true;
    }
    struct pg_sent sent =
        pg_report_send(&round->rpc, &report, NULL, pg_deadline_in(PG_SEND_TIMEOUT_MS));
    if (!pg_report_is_settled(sent))
        round->failed = true;
    else if (sent.reply.answer == PG_ANSWER_BLOCKED)
        drop(pool, name,
             pg_format(pool, "job %u: %s", report.message.job_id, round->rpc.error.message));
    else
        pg_outbox_remove(pool, sender.folder, name);
    return sent.controller_is_up;
}

static void send_all(struct pg_pool *pool, void *context)
{
    struct round *round = context;
    if (!pg_deadline_left_ms(round->prune_at)) {
        pg_outbox_prune(pool, sender.folder, time(NULL));
        round->prune_at = pg_deadline_in(PG_HOUR);
    }
    pg_strings names = pg_outbox_list(pool, sender.folder, time(NULL) - YOUNG_REPORT_S);
    PG_EACH (name, names)
        if (sender.stopping || !send_report(pool, round, *name))
            break;
}

static void *run(void *unused)
{
    struct round round = {0};
    for (unsigned failures = 0;; failures = round.failed ? failures + 1 : 0) {
        pg_deadline_pause(PG_NEVER, pg_launch_retry_pause(IDLE_PAUSES + failures, pg_random()));
        if (sender.stopping)
            return unused;
        struct pg_pool scratch = {0};
        round.rpc = pg_rpc_open(&scratch);
        round.failed = false;
        pg_pool_try(&scratch, send_all, &round);
        pg_rpc_close(&round.rpc);
        pg_pool_clear(&scratch);
    }
}

static void name_folder(struct pg_pool *pool, void *unused)
{
    (void)unused;
    sender.folder = pg_daemon_spool_dir(pool);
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
    sender.stopping = true;
}
