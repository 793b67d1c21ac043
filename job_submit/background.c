/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/background.h"

#include <stdlib.h>

#include "core/queue_protocol.h"
#include "job_submit/live_config.h"
#include "job_submit/reload.h"
#include "job_submit_lua/protocol.h"
#include "os/thread.h"
#include "policy/orphans.h"
#include "policy/supervisor.h"
#include "slurm/daemon.h"

#define ROUND_INTERVAL_MS 100
#define FIRST_ROUND_INTERVAL_MS 5 /* while slurmctld waits for the first */
#define LONGEST_START_MS (5 * PG_SECOND)
#define LONGEST_STOP_MS (2 * PG_SECOND)

/* One each for the configuration, the policy and the workers, so that a hang stops no other. */
#define THREADS 3

struct background {
    pthread_t threads[THREADS];
    size_t thread_count;
    atomic_bool started, stopping, config_is_broken;
    struct pg_pool pool;
    struct pg_reload reload;
    struct pg_supervisor *supervisor;
    struct pg_recorder *recorder;
    struct pg_job_submit_lua_service *job_submit_lua;
};

static struct background *running;

static void reload_config(struct pg_pool *scratch, void *context)
{
    struct background *background = context;
    pg_reload_poll(scratch, &background->reload);
    background->config_is_broken = pg_reload_is_broken(&background->reload);
}

static void *run_config_thread(void *context)
{
    struct background *background = context;
    while (!background->stopping) {
        struct pg_pool scratch = {0};
        pg_pool_try(&scratch, reload_config, background);
        pg_pool_clear(&scratch);
        pg_deadline_pause(PG_NEVER, ROUND_INTERVAL_MS);
    }
    return NULL;
}

static void load_policy(struct background *background, const struct pg_config *config)
{
    struct pg_pool scratch = {0};
    pg_supervisor_load(background->supervisor, config);
    struct pg_policy_status policy = pg_supervisor_status(background->supervisor, &scratch);
    if (background->recorder)
        pg_recorder_configure(background->recorder, config, background->config_is_broken, &policy);
    pg_pool_clear(&scratch);
}

static void *run_policy_thread(void *context)
{
    struct background *background = context;
    while (!background->stopping) {
        struct pg_live_config *live = pg_live_config_acquire();
        if (live) {
            load_policy(background, live->config);
            background->started = true;
        }
        pg_live_config_release(live);
        pg_deadline_pause(PG_NEVER,
                          background->started ? ROUND_INTERVAL_MS : FIRST_ROUND_INTERVAL_MS);
    }
    return NULL;
}

static void *run_worker_thread(void *context)
{
    struct background *background = context;
    while (!background->stopping) {
        pg_supervisor_replace_workers(background->supervisor);
        pg_supervisor_sleep(background->supervisor, ROUND_INTERVAL_MS);
    }
    return NULL;
}

/* All of them, since an edit of the configuration may first call for one after an upgrade. */
static void hold_workers(struct pg_pool *pool)
{
    pg_worker_hold(pool, PG_POLICY_PROGRAM);
    pg_worker_hold(pool, PG_JOB_SUBMIT_LUA_WORKER);
    pg_worker_hold(pool, PG_QUEUE_PROGRAM);
}

static void create_services(struct pg_pool *pool, void *context)
{
    struct background *background = context;
    struct pg_trust trust = {.slurm_user = pg_daemon_slurm_user()};
    hold_workers(pool);
    pg_orphans_reap(pool);
    background->job_submit_lua = pg_job_submit_lua_service_create();
    background->reload = (struct pg_reload){.path = pg_daemon_config_path(pool),
                                            .trust = trust,
                                            .job_submit_lua = background->job_submit_lua};
    background->supervisor =
        pg_supervisor_create(&(struct pg_supervisor_setup){.trust = trust,
                                                           .log = pg_daemon_log,
                                                           .keep_last_good = true,
                                                           .is_standby = pg_daemon_is_standby});
    background->recorder = pg_recorder_create(&(struct pg_recorder_setup){
        pg_daemon_log, pg_daemon_state_dir(pool), pg_daemon_control_since, pg_daemon_slurm_conf()});
}

static bool start_threads(struct background *background)
{
    static void *(*const bodies[THREADS])(void *) = {run_config_thread, run_policy_thread,
                                                     run_worker_thread};
    size_t *count = &background->thread_count;
    while (*count < THREADS &&
           pg_thread_start(&background->threads[*count], bodies[*count], background))
        ++*count;
    return *count == THREADS;
}

/* False if one does not end. It is then left behind, with all that it uses. */
static bool stop_threads(struct background *background)
{
    pg_deadline deadline = pg_deadline_in(LONGEST_STOP_MS);
    bool ended = true;
    background->stopping = true;
    for (size_t i = 0; i < background->thread_count; i++)
        ended &= pg_thread_join(background->threads[i], pg_deadline_left_ms(deadline));
    return ended;
}

static void destroy(struct background *background)
{
    if (!background || !stop_threads(background))
        return;
    pg_job_submit_lua_service_destroy(background->job_submit_lua);
    pg_recorder_destroy(background->recorder);
    pg_supervisor_destroy(background->supervisor);
    pg_live_config_withdraw();
    pg_reload_clear(&background->reload);
    pg_pool_clear(&background->pool);
    free(background);
}

static bool has_started(const struct background *background)
{
    return background->started && pg_job_submit_lua_service_is_settled(background->job_submit_lua);
}

struct pg_services pg_background_start(void)
{
    struct background *background = calloc(1, sizeof *background);
    if (!background || !pg_pool_try(&background->pool, create_services, background) ||
        !background->supervisor || !background->job_submit_lua || !start_threads(background)) {
        pg_daemon_log(PG_LOG_ERROR, "cannot start a thread, so only --pilot jobs are pilots");
        destroy(background);
        return (struct pg_services){0};
    }
    running = background;
    pg_deadline deadline = pg_deadline_in(LONGEST_START_MS);
    while (!has_started(background) && pg_deadline_pause(deadline, 1))
        continue;
    if (!background->started)
        pg_daemon_log(PG_LOG_ERROR, "still reading the configuration, its users or the policy; "
                                    "slurmctld goes on without them until they come");
    if (!pg_job_submit_lua_service_is_settled(background->job_submit_lua))
        pg_daemon_log(PG_LOG_ERROR, "still loading JobSubmitLua; jobs are told to try again");
    return (struct pg_services){pg_supervisor_policy(background->supervisor), background->recorder,
                                background->job_submit_lua};
}

void pg_background_stop(void)
{
    destroy(running);
    running = NULL;
}
