/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * spank_pilotguard: Slurm's entry points.
 *
 * No hook ever returns an error, since most of them would drain the node. The launch is judged in
 * task_init_privileged, the one hook that is root inside the job's mount namespace. A refusal waits
 * for task_init, by when slurmstepd has taken charge of the task and connected its stderr.
 */

#include <slurm/slurm.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "launch/node/checks.h"
#include "launch/node/finish.h"
#include "launch/node/guard.h"
#include "launch/node/identify.h"
#include "launch/node/worker_protocol.h"
#include "os/file.h"
#include "slurm/release.h"
#include "spank/daemon_io.h"
#include "spank/idle_watch.h"
#include "spank/no_pilot.h"
#include "spank/options.h"
#include "spank/other_series.h"
#include "spank/outbox_thread.h"
#include "spank/step.h"

/* As SPANK_PLUGIN has them, but for the one that it makes a constant. */
const char plugin_name[] = "pilotguard";
const char plugin_type[] = "spank";
const unsigned spank_plugin_version = 1;
PG_PLUGIN_VERSION(SLURM_VERSION_NUMBER);

static enum pg_trigger trigger;
static bool is_batch, has_forked;
static pid_t stepd;
static struct pg_shared_result *shared; /* NULL for a step that is no pilot's */
static bool judged;                     /* in a task: the result has been posted */

struct hook {
    spank_t spank;
    pg_strings arguments;
    struct pg_daemon_io daemon;
};

static int call(void (*body)(struct pg_pool *, void *), spank_t spank, int count, char **arguments)
{
    struct pg_pool pool = {0};
    struct hook hook = {spank,
                        {.items = (const char **)arguments, .count = (size_t)count},
                        pg_daemon_io_open(&pool)};
    pg_pool_try(&pool, body, &hook);
    pg_daemon_io_close(&hook.daemon);
    pg_pool_clear(&pool);
    return ESPANK_SUCCESS;
}

static bool is_first_task(spank_t spank)
{
    int id = 0;
    spank_get_item(spank, S_TASK_ID, &id);
    return id == 0;
}

static void on_init(struct pg_pool *pool, void *context)
{
    struct hook *hook = context;
    if (spank_context() == S_CTX_SLURMD && pg_release_is_other_series()) {
        pg_other_series_warn(pool);
    } else if (spank_context() == S_CTX_SLURMD) {
        struct pg_step settings = pg_step_read(pool, hook->spank, hook->arguments);
        pg_checks_remember(&hook->daemon.io, &settings);
        pg_worker_hold(pool, PG_IDLE_PROGRAM);
        pg_outbox_thread_start();
    } else if (spank_context() != S_CTX_JOB_SCRIPT) {
        pg_options_register(hook->spank);
    }
}

static void on_options_read(struct pg_pool *pool, void *context)
{
    struct hook *hook = context;
    if (spank_context() != S_CTX_REMOTE) {
        pg_options_pass_on(hook->spank);
        return;
    }
    struct pg_step step = pg_step_glance(hook->spank);
    is_batch = step.is_batch;
    trigger = step.id == SLURM_EXTERN_CONT ? PG_TRIGGER_NO : pg_identify_trigger(&step);
    if (trigger == PG_TRIGGER_NO) {
        if (is_batch) /* job_submit may have put an empty one there */
            spank_unsetenv(hook->spank, PG_ENV_TAG);
        return;
    }
    stepd = getpid();
    shared = pg_shared_result_create();
    pg_worker_hold(pool, PG_LAUNCH_PROGRAM); /* a suspension may put hours between two checks */
}

static void on_srun_launch(struct pg_pool *pool, void *context)
{
    const struct hook *hook = context;
    pg_no_pilot_tell(pool, hook->spank);
}

static void on_task_privileged(struct pg_pool *pool, void *context)
{
    struct hook *hook = context;
    if (!is_first_task(hook->spank)) {
        judged = pg_shared_result_await(shared);
        return;
    }
    struct pg_step step = pg_step_read(pool, hook->spank, hook->arguments);
    step.is_placed = pg_shared_result_await_placement(shared);
    hook->daemon.shared = shared;
    struct pg_step_result result = pg_release_is_other_series()
                                       ? pg_other_series_judge(&hook->daemon.io, &step)
                                       : pg_guard_step(&hook->daemon.io, &step);
    judged = pg_shared_result_post(pool, shared, &result);
    pg_idle_watch_begin(&hook->daemon.io, &step, &result, stepd);
    if (result.if_restarted) /* a submitter's own may have been inherited */
        spank_unsetenv(hook->spank, PG_ENV_RESTART_COUNT);
}

static void tell_job(const char *text)
{
    if (!pg_empty(text) && pg_file_write_all(STDERR_FILENO, text, strlen(text)))
        pg_file_write_all(STDERR_FILENO, "\n", 1);
}

static void on_task_start(struct pg_pool *pool, void *context)
{
    struct hook *hook = context;
    judged = false; /* until the result is read, should memory run out */
    struct pg_step_result result = pg_shared_result_read(pool, shared);
    pg_step_result_settle(&result, pg_identify_restart(pg_step_environment(hook->spank)),
                          pg_shared_result_task_end(shared));
    if (is_first_task(hook->spank))
        tell_job(result.text);
    /* Never a hold or a requeue: a dispatcher acts only once the job has left the queue. */
    if (result.exit_code)
        _exit((int)result.exit_code);
    spank_unsetenv(hook->spank, PG_ENV_NO_PILOT);
    PG_EACH (variable, result.variables)
        spank_setenv(hook->spank, variable->key, variable->value, 1);
    judged = true;
}

/* srun ends its job as soon as it hears of this, so a launch that is no batch job's cannot wait. */
static void on_task_exit(struct pg_pool *pool, void *context)
{
    struct hook *hook = context;
    if (!is_first_task(hook->spank))
        return;
    struct pg_task_end *end = pg_shared_result_task_end(shared);
    spank_get_item(hook->spank, S_TASK_EXIT_STATUS, &end->wait_status);
    end->at = pg_clock_now_ns();
    if (is_batch)
        return;
    struct pg_step_result result = pg_shared_result_read(pool, shared);
    pg_finish_launch(&hook->daemon.io, &result, end, false);
}

/* By now the job's processes are gone, and UnkillableStepTimeout no longer runs. */
static void on_batch_exit(struct pg_pool *pool, void *context)
{
    struct hook *hook = context;
    struct pg_step_result result = pg_shared_result_read(pool, shared);
    if (!has_forked && !pg_release_is_other_series()) {
        struct pg_step step = pg_step_read(pool, hook->spank, hook->arguments);
        result = pg_guard_unforked(&hook->daemon.io, &step);
        pg_daemon_io_close(&hook->daemon);
    }
    pg_finish_launch(&hook->daemon.io, &result, pg_shared_result_task_end(shared), true);
}

int slurm_spank_init(spank_t spank, int ac, char *argv[])
{
    return call(on_init, spank, ac, argv);
}

int slurm_spank_init_post_opt(spank_t spank, int ac, char *argv[])
{
    return call(on_options_read, spank, ac, argv);
}

int slurm_spank_local_user_init(spank_t spank, int ac, char *argv[])
{
    return call(on_srun_launch, spank, ac, argv);
}

int slurm_spank_task_post_fork(spank_t spank, int ac, char *argv[])
{
    (void)ac, (void)argv;
    has_forked = true;
    if (shared && is_first_task(spank))
        pg_shared_result_post_placement(shared);
    return ESPANK_SUCCESS;
}

int slurm_spank_task_init_privileged(spank_t spank, int ac, char *argv[])
{
    return shared ? call(on_task_privileged, spank, ac, argv) : ESPANK_SUCCESS;
}

int slurm_spank_task_init(spank_t spank, int ac, char *argv[])
{
    if (judged)
        call(on_task_start, spank, ac, argv);
    if (!judged && trigger == PG_TRIGGER_YES) {
        tell_job(
            "pilotguard: check-failed: the node ran out of memory or time to judge the launch");
        _exit(PG_EXIT_UNKNOWN);
    }
    return ESPANK_SUCCESS;
}

int slurm_spank_task_exit(spank_t spank, int ac, char *argv[])
{
    return shared ? call(on_task_exit, spank, ac, argv) : ESPANK_SUCCESS;
}

int slurm_spank_exit(spank_t spank, int ac, char *argv[])
{
    return shared && is_batch ? call(on_batch_exit, spank, ac, argv) : ESPANK_SUCCESS;
}

int slurm_spank_slurmd_exit(spank_t spank, int ac, char *argv[])
{
    (void)spank, (void)ac, (void)argv;
    pg_outbox_thread_stop();
    return ESPANK_SUCCESS;
}
