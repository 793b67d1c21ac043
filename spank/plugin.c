/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * spank_pilotguard: Slurm's entry points.
 *
 * No hook ever returns an error, since most of them would drain the node. The launch is judged in
 * task_init_privileged, the one hook that is root inside the job's mount namespace. A refusal waits
 * for task_init, by when slurmstepd has taken charge of the task and connected its stderr.
 */

#include <string.h>
#include <unistd.h>

#include "base/pairs_codec.h"
#include "core/reason.h"
#include "os/file.h"
#include "spank/launch_client.h"
#include "spank/options.h"
#include "spank/outbox_thread.h"
#include "spank/step_end.h"
#include "spank/step_guard.h"
#include "spank/unforked.h"

SPANK_PLUGIN(pilotguard, 1)

#define RESTART_COUNT "SLURM_RESTART_COUNT"

static enum pg_trigger trigger;
static bool is_batch, has_forked;
static struct pg_shared_result *shared; /* NULL for a step that is no pilot's */
static bool judged;                     /* in a task: the result has been posted */

struct hook {
    spank_t spank;
    pg_strings arguments;
};

static int call(void (*body)(struct pg_pool *, void *), spank_t spank, int count, char **arguments)
{
    struct pg_pool pool = {0};
    struct hook hook = {spank, {.items = (const char **)arguments, .count = (size_t)count}};
    pg_pool_try(&pool, body, &hook);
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
    const struct hook *hook = context;
    if (spank_context() == S_CTX_SLURMD) {
        struct pg_step settings = pg_step_read(pool, hook->spank, hook->arguments);
        pg_launch_client_remember(pool, &settings);
        pg_outbox_thread_start();
    } else if (spank_context() != S_CTX_JOB_SCRIPT) {
        pg_options_register(hook->spank);
    }
}

static void on_options_read(struct pg_pool *pool, void *context)
{
    const struct hook *hook = context;
    (void)pool;
    if (spank_context() != S_CTX_REMOTE) {
        pg_options_pass_on(hook->spank);
        return;
    }
    trigger = pg_step_trigger(hook->spank);
    is_batch = pg_step_is_batch(hook->spank);
    if (trigger != PG_TRIGGER_NO)
        shared = pg_shared_result_create();
}

static void on_task_privileged(struct pg_pool *pool, void *context)
{
    const struct hook *hook = context;
    if (!is_first_task(hook->spank)) {
        judged = pg_shared_result_await(shared);
        return;
    }
    struct pg_step step = pg_step_read(pool, hook->spank, hook->arguments);
    step.is_placed = pg_shared_result_await_placement(shared);
    pg_pairs result = pg_step_guard(pool, &step, shared, trigger == PG_TRIGGER_GUESS);
    judged = pg_shared_result_post(pool, shared, result);
    if (pg_pairs_get(result, PG_RESULT_IF_RESTARTED))
        spank_unsetenv(hook->spank, RESTART_COUNT); /* a submitter's own may have been inherited */
}

static void tell_job(const char *text)
{
    if (!pg_empty(text) && pg_file_write_all(STDERR_FILENO, text, strlen(text)))
        pg_file_write_all(STDERR_FILENO, "\n", 1);
}

static void on_task_start(struct pg_pool *pool, void *context)
{
    const struct hook *hook = context;
    judged = false; /* until the result is read, should memory run out */
    pg_pairs result = pg_shared_result_read(pool, shared);
    const char *text = pg_pairs_get(result, PG_RESULT_TEXT);
    int exit_code = (int)pg_pairs_get_number(result, PG_RESULT_EXIT_CODE, 0);
    if (pg_pairs_get(result, PG_RESULT_IF_RESTARTED) &&
        pg_env_get(pg_step_environment(hook->spank), RESTART_COUNT)) {
        text = pg_pairs_get(result, PG_RESULT_IF_RESTARTED);
        exit_code = PG_EXIT_UNKNOWN;
        pg_shared_result_task_end(shared)->refused_as_restarted = true;
    }
    if (is_first_task(hook->spank))
        tell_job(text);
    if (exit_code)
        _exit(exit_code);
    pg_pairs variables = pg_pairs_nested(pool, result, PG_RESULT_SET);
    PG_EACH (variable, variables)
        spank_setenv(hook->spank, variable->key, variable->value, 1);
    judged = true;
}

/* srun ends its job as soon as it hears of this, so a launch that is no batch job's cannot wait. */
static void on_task_exit(struct pg_pool *pool, void *context)
{
    const struct hook *hook = context;
    if (!is_first_task(hook->spank))
        return;
    struct pg_task_end *end = pg_shared_result_task_end(shared);
    spank_get_item(hook->spank, S_TASK_EXIT_STATUS, &end->wait_status);
    end->at = pg_clock_now_ns();
    if (!is_batch)
        pg_step_end(pool, pg_shared_result_read(pool, shared), end, false);
}

/* By now the job's processes are gone, and UnkillableStepTimeout no longer runs. */
static void on_batch_exit(struct pg_pool *pool, void *context)
{
    const struct hook *hook = context;
    pg_pairs result = pg_shared_result_read(pool, shared);
    if (!has_forked) {
        struct pg_step step = pg_step_read(pool, hook->spank, hook->arguments);
        result = pg_unforked_explain(pool, &step);
    }
    pg_step_end(pool, result, pg_shared_result_task_end(shared), true);
}

int slurm_spank_init(spank_t spank, int ac, char *argv[])
{
    return call(on_init, spank, ac, argv);
}

int slurm_spank_init_post_opt(spank_t spank, int ac, char *argv[])
{
    return call(on_options_read, spank, ac, argv);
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
