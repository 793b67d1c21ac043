/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/background.h"

#include <stdlib.h>

#include "job_submit/live_config.h"
#include "job_submit/reload.h"
#include "os/thread.h"
#include "policy/supervisor.h"
#include "slurm/daemon.h"

#define ROUND_INTERVAL_MS 100
#define LONGEST_START_MS (5 * PG_SECOND)
#define LONGEST_STOP_MS (2 * PG_SECOND)

struct background {
    pthread_t thread;
    atomic_bool started, stopping;
    struct pg_pool pool;
    struct pg_reload reload;
    struct pg_supervisor *supervisor;
    struct pg_recorder *recorder;
};

static struct background *running;

static void do_round(struct pg_pool *scratch, void *context)
{
    struct background *background = context;
    pg_reload_poll(scratch, &background->reload);
    struct pg_live_config *live = pg_live_config_acquire();
    if (!live)
        return;
    pg_live_config_release(live); /* only this thread can take it out of force */

    struct pg_policy_status policy = {0};
    if (background->supervisor) {
        pg_supervisor_maintain(background->supervisor, live->config);
        policy = pg_supervisor_status(background->supervisor, scratch);
    }
    if (background->recorder)
        pg_recorder_configure(background->recorder, live->config,
                              pg_reload_is_broken(&background->reload), &policy);
}

static void *keep(void *context)
{
    struct background *background = context;
    while (!background->stopping) {
        struct pg_pool scratch = {0};
        pg_pool_try(&scratch, do_round, background);
        pg_pool_clear(&scratch);
        background->started = true;
        pg_deadline_pause(PG_NEVER, ROUND_INTERVAL_MS);
    }
    return NULL;
}

static void equip(struct pg_pool *pool, void *context)
{
    struct background *background = context;
    struct pg_trust trust = {.slurm_user = pg_daemon_slurm_user()};
    background->reload = (struct pg_reload){.path = pg_daemon_config_path(pool), .trust = trust};
    background->supervisor = pg_supervisor_create(&(struct pg_supervisor_setup){
        .trust = trust, .log = pg_daemon_log, .keep_last_good = true});
    background->recorder = pg_recorder_create(pg_daemon_log);
}

static void destroy(struct background *background)
{
    pg_recorder_destroy(background->recorder);
    pg_supervisor_destroy(background->supervisor);
    pg_live_config_withdraw();
    pg_reload_clear(&background->reload);
    pg_pool_clear(&background->pool);
    free(background);
}

struct pg_services pg_background_start(void)
{
    struct background *background = calloc(1, sizeof *background);
    if (!background || !pg_pool_try(&background->pool, equip, background) ||
        !pg_thread_start(&background->thread, keep, background)) {
        pg_daemon_log(PG_LOG_ERROR, "cannot start a thread, so only --pilot jobs are pilots");
        if (background)
            destroy(background);
        return (struct pg_services){0};
    }
    running = background;
    pg_deadline deadline = pg_deadline_in(LONGEST_START_MS);
    while (!background->started && pg_deadline_pause(deadline, 1))
        continue;
    if (!background->started)
        pg_daemon_log(PG_LOG_ERROR, "still reading the configuration, its users or the policy; "
                                    "slurmctld goes on without them until they come");
    return (struct pg_services){
        background->supervisor ? pg_supervisor_policy(background->supervisor) : NULL,
        background->recorder};
}

void pg_background_stop(void)
{
    if (!running)
        return;
    running->stopping = true;
    if (pg_thread_join(running->thread, LONGEST_STOP_MS))
        destroy(running);
    running = NULL;
}
