/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/background.h"

#include <stdlib.h>

#include "core/queue_protocol.h"
#include "job_submit/live_config.h"
#include "job_submit/reload.h"
#include "os/thread.h"
#include "policy/service.h"
#include "slurm/daemon.h"
#include "supervisor/orphans.h"

#define ROUND_INTERVAL_MS 150
#define FIRST_ROUND_INTERVAL_MS 2 /* while slurmctld waits for the first */
/* So long, the last good configuration waits for the files before it starts any Lua. */
#define FIRST_READ_WAIT_MS (2 * PG_SECOND)
#define LONGEST_START_MS (5 * PG_SECOND)
#define LONGEST_STOP_MS (2 * PG_SECOND)

/* Each has a thread, so that a hang stops no other. */
enum duty {
    CONFIG,
    POLICY,
    SCRIPT,
    POLICY_WORKERS,
    SCRIPT_WORKERS,
    DUTY_COUNT
};

struct background {
    struct thread {
        struct background *background;
        pthread_t handle;
        atomic_bool has_done_round;
    } threads[DUTY_COUNT];
    size_t thread_count;
    atomic_bool stopping, config_is_broken;
    pg_deadline first_read_due;
    struct pg_pool pool;
    struct pg_reload reload;
    struct pg_policy_service *policy;
    struct pg_job_submit_lua_service *script;
    struct pg_recorder *recorder;
};

static struct background *running;

static struct pg_lua_health health_of(struct pg_supervisor *supervisor)
{
    struct pg_lua_health health = pg_dispatch_health(&supervisor->dispatch);
    health.broken |= supervisor->restart_at != 0;
    return health;
}

static void tell_recorder(struct background *background, const struct pg_config *config)
{
    struct pg_job_submit_lua_service *script = background->script;
    struct pg_health health = {.config_broken = background->config_is_broken,
                               .policy = health_of(&background->policy->supervisor),
                               .script = health_of(&script->supervisor),
                               .script_in_daemon = script->is_in_daemon,
                               .script_is_slurms = script->is_slurms,
                               .script_unlisted = config->job_submit_lua.is_unlisted};
    health.script.broken &= !health.script_in_daemon;
    if (background->recorder)
        pg_recorder_configure(background->recorder, config, &health,
                              background->policy->unanswered);
}

/* False if there is no configuration to go by yet. */
static bool do_duty(struct background *background, enum duty duty)
{
    if (duty == CONFIG) {
        pg_reload_poll(&background->reload);
        background->config_is_broken = background->reload.keeper.broken;
        return true;
    }
    bool is_read = background->threads[CONFIG].has_done_round ||
                   !pg_deadline_left_ms(background->first_read_due);
    struct pg_live_config *live = is_read ? pg_live_config_acquire() : NULL;
    if (!live)
        return false;
    if (duty == POLICY)
        pg_policy_service_load(background->policy, live->config);
    else if (duty == SCRIPT)
        pg_job_submit_lua_service_load(background->script, live->config);
    else if (duty == POLICY_WORKERS)
        tell_recorder(background, live->config);
    pg_live_config_release(live);
    return true;
}

static void *run_thread(void *context)
{
    struct thread *thread = context;
    struct background *background = thread->background;
    enum duty duty = (enum duty)(thread - background->threads);
    while (!background->stopping) {
        if (do_duty(background, duty))
            thread->has_done_round = true;
        pg_millis pause = thread->has_done_round ? ROUND_INTERVAL_MS : FIRST_ROUND_INTERVAL_MS;
        if (duty == POLICY_WORKERS || duty == SCRIPT_WORKERS) {
            struct pg_supervisor *supervisor = duty == POLICY_WORKERS
                                                   ? &background->policy->supervisor
                                                   : &background->script->supervisor;
            pg_dispatch_sleep(&supervisor->dispatch, pg_deadline_in(pause));
            pg_supervisor_replace_workers(supervisor);
        } else {
            pg_deadline_pause(PG_NEVER, pause);
        }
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
    struct pg_keeper_setup setup = {.trust.slurm_user = pg_daemon_slurm_user(),
                                    .log = pg_daemon_log,
                                    .is_lasting = true,
                                    .keeps_last_good = true,
                                    .is_standby = pg_daemon_is_standby};
    hold_workers(pool);
    pg_orphans_reap(pool);
    /* A script's top level may run commands, so it is loaded once. Its load has a deadline. */
    background->script = pg_job_submit_lua_service_create(&setup);
    setup.starts_with_last_good = true;
    background->policy = pg_policy_service_create(&setup);
    setup.state_dir = pg_daemon_state_dir(pool);
    pg_reload_init(pool, &background->reload, &setup);
    background->recorder = pg_recorder_create(&(struct pg_recorder_setup){
        pg_daemon_log, setup.state_dir, pg_daemon_control_since, pg_daemon_slurm_conf()});
}

static bool start_threads(struct background *background)
{
    background->first_read_due = pg_deadline_in(FIRST_READ_WAIT_MS);
    for (size_t *count = &background->thread_count; *count < DUTY_COUNT; ++*count) {
        struct thread *thread = &background->threads[*count];
        thread->background = background;
        if (!pg_thread_start(&thread->handle, run_thread, thread))
            return false;
    }
    return true;
}

/* False if one does not end. It is then left behind, with all that it uses. */
static bool stop_threads(struct background *background)
{
    pg_deadline deadline = pg_deadline_in(LONGEST_STOP_MS);
    bool ended = true;
    background->stopping = true;
    for (size_t i = 0; i < background->thread_count; i++)
        ended &= pg_thread_join(background->threads[i].handle, pg_deadline_left_ms(deadline));
    return ended;
}

static void destroy(struct background *background)
{
    if (!background || !stop_threads(background))
        return;
    pg_job_submit_lua_service_destroy(background->script);
    pg_recorder_destroy(background->recorder);
    pg_policy_service_destroy(background->policy);
    pg_live_config_withdraw();
    pg_reload_clear(&background->reload);
    pg_pool_clear(&background->pool);
    free(background);
}

static void await_first_rounds(const struct background *background)
{
    static const char *const complaints[DUTY_COUNT] = {
        [CONFIG] = "still reading the configuration; its last good version serves, and without "
                   "one jobs are told to try again",
        [POLICY] = "still loading the policy; its last good version serves, and without one pilots "
                   "follow OnPolicyError",
        [SCRIPT] = "still loading JobSubmitLua; jobs are told to try again",
    };
    pg_deadline deadline = pg_deadline_in(LONGEST_START_MS);
    for (size_t i = 0; i < DUTY_COUNT; i++) {
        while (!background->threads[i].has_done_round && pg_deadline_pause(deadline, 1))
            continue;
        if (!background->threads[i].has_done_round && complaints[i])
            pg_daemon_log(PG_LOG_ERROR, complaints[i]);
    }
}

struct pg_services pg_background_start(void)
{
    struct background *background = calloc(1, sizeof *background);
    if (!background || !pg_pool_try(&background->pool, create_services, background) ||
        !background->policy || !background->script || !start_threads(background)) {
        pg_daemon_log(PG_LOG_ERROR, "cannot start a thread, so only --pilot jobs are pilots");
        destroy(background);
        return (struct pg_services){0};
    }
    running = background;
    await_first_rounds(background);
    return (struct pg_services){&background->policy->policy, background->recorder,
                                background->script};
}

void pg_background_stop(void)
{
    destroy(running);
    running = NULL;
}
