/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/keeper.h"

#include <stdlib.h>

#include "job_submit/edition.h"
#include "job_submit/reload.h"
#include "os/supervisor.h"
#include "os/thread.h"
#include "slurm/daemon.h"

#define ROUND_INTERVAL 100
#define LONGEST_START (5 * PG_SECOND)
#define LONGEST_STOP (2 * PG_SECOND)

struct keeper {
    pthread_t thread;
    atomic_bool started, stopping;
    struct pg_pool pool;
    struct pg_reload reload;
    struct pg_supervisor *supervisor;
    struct pg_recorder *recorder;
};

static struct keeper *running;

static void do_round(struct pg_pool *scratch, void *context)
{
    struct keeper *keeper = context;
    pg_reload_tend(scratch, &keeper->reload);
    struct pg_edition *edition = pg_edition_borrow();
    if (!edition)
        return;
    pg_edition_give_back(edition); /* only this thread can take it out of force */

    struct pg_policy_status policy = {0};
    if (keeper->supervisor) {
        pg_supervisor_tend(keeper->supervisor, edition->config);
        policy = pg_supervisor_status(keeper->supervisor, scratch);
    }
    if (keeper->recorder)
        pg_recorder_tend(keeper->recorder, edition->config, pg_reload_is_broken(&keeper->reload),
                         &policy);
}

static void *keep(void *context)
{
    struct keeper *keeper = context;
    while (!keeper->stopping) {
        struct pg_pool scratch = {0};
        pg_pool_try(&scratch, do_round, keeper);
        pg_pool_clear(&scratch);
        keeper->started = true;
        pg_deadline_pause(PG_NEVER, ROUND_INTERVAL);
    }
    return NULL;
}

static void equip(struct pg_pool *pool, void *context)
{
    struct keeper *keeper = context;
    struct pg_trust trust = {.slurm_user = pg_daemon_slurm_user()};
    keeper->reload = (struct pg_reload){.path = pg_daemon_config_path(pool), .trust = trust};
    keeper->supervisor = pg_supervisor_create(&(struct pg_supervisor_setup){
        .trust = trust, .log = pg_daemon_log, .keep_last_good = true});
    keeper->recorder = pg_recorder_create(pg_daemon_log);
}

static void destroy(struct keeper *keeper)
{
    pg_recorder_destroy(keeper->recorder);
    pg_supervisor_destroy(keeper->supervisor);
    pg_edition_withdraw();
    pg_reload_clear(&keeper->reload);
    pg_pool_clear(&keeper->pool);
    free(keeper);
}

struct pg_services pg_keeper_start(void)
{
    struct keeper *keeper = calloc(1, sizeof *keeper);
    if (!keeper || !pg_pool_try(&keeper->pool, equip, keeper) ||
        !pg_thread_start(&keeper->thread, keep, keeper)) {
        pg_daemon_log(PG_LOG_ERROR, "cannot start a thread, so only --pilot jobs are pilots");
        if (keeper)
            destroy(keeper);
        return (struct pg_services){0};
    }
    running = keeper;
    pg_deadline deadline = pg_deadline_in(LONGEST_START);
    while (!keeper->started && pg_deadline_pause(deadline, 1))
        continue;
    if (!keeper->started)
        pg_daemon_log(PG_LOG_ERROR, "still reading the configuration, its users or the policy; "
                                    "slurmctld goes on without them until they come");
    return (struct pg_services){
        keeper->supervisor ? pg_supervisor_policy(keeper->supervisor) : NULL, keeper->recorder};
}

void pg_keeper_stop(void)
{
    if (!running)
        return;
    running->stopping = true;
    if (pg_thread_join(running->thread, LONGEST_STOP))
        destroy(running);
    running = NULL;
}
