/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/idle_watch.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/text.h"
#include "launch/node/outbox.h"
#include "os/file.h"
#include "os/worker.h"
#include "slurm/daemon.h"

#define LONGEST_PERIOD_S 60
#define LOOKS_UNTIL_IDLE 5 /* at least */
#define LONGEST_RUN_MS (30 * PG_SECOND)

static pg_seconds whole_seconds(pg_millis duration)
{
    return (duration + PG_SECOND - 1) / PG_SECOND;
}

void pg_idle_watch_begin(struct pg_io *io, const struct pg_step *step,
                         const struct pg_step_result *result, pid_t stepd)
{
    pg_seconds period = whole_seconds(result->idle_after / LOOKS_UNTIL_IDLE);
    if (result->exit_code || !period)
        return;
    pg_outbox_note(
        io, pg_format(io->pool,
                      PG_OUTBOX_WATCHED "/%" PRId64 ".%" PRIu64 ".%u.%d.%" PRId64 ".%" PRId64 ".%s",
                      period < LONGEST_PERIOD_S ? period : LONGEST_PERIOD_S, step->job.user_id,
                      step->job.job_id, (int)stepd, whole_seconds(result->idle_after),
                      whole_seconds(result->max_idle), pg_path_name(step->node)));
}

static void run_worker(struct pg_pool *pool, const struct pg_idle_watch *watch)
{
    struct pg_worker worker = {0};
    struct pg_error error;
    pg_deadline deadline = pg_deadline_in(LONGEST_RUN_MS);
    pg_pairs message = {0};
    pg_pairs_add(pool, &message, PG_IDLE_SAY_FOLDER, watch->folder);
    pg_pairs_add(pool, &message, PG_IDLE_SAY_SLURM_CONF, watch->slurm_conf);
    if (!pg_worker_spawn(pool, &worker, PG_IDLE_PROGRAM, &error)) {
        pg_daemon_log(PG_LOG_ERROR, error.message);
        return;
    }
    pg_channel_send(pool, worker.channel, message, deadline, &error);
    while (pg_channel_receive(pool, worker.channel, &message, deadline, &error) && message.count)
        pg_daemon_log(PG_LOG_INFO, message.items->value);
    pg_worker_stop_patiently(&worker);
}

void pg_idle_watch_round(struct pg_pool *pool, void *context)
{
    struct pg_idle_watch *watch = context;
    pg_strings names =
        pg_file_list_folder(pool, pg_path_join(pool, watch->folder, PG_OUTBOX_WATCHED), "");
    pg_deadline now = pg_clock_now_ns();
    bool has_any = false;
    bool is_due = false;
    PG_EACH (name, names) {
        long period = strtol(*name, NULL, 10);
        has_any |= period > 0;
        is_due |= period > 0 && (now - watch->last) / PG_NS_PER_MS / PG_SECOND >= period;
    }
    if (is_due || !has_any)
        watch->last = now;
    if (is_due)
        run_worker(pool, watch);
}
