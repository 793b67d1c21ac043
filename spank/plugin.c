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
#include "os/file.h"
#include "spank/launch_client.h"
#include "spank/options.h"
#include "spank/step_guard.h"
#include "spank/trigger.h"

SPANK_PLUGIN(pilotguard, 1)

#define RESTART_COUNT "SLURM_RESTART_COUNT"

static enum pg_trigger trigger;
static struct pg_shared_result *shared; /* NULL for a step that is no pilot's */
static bool judged;                     /* in a task: the shared holds the result */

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
    } else if (spank_context() != S_CTX_JOB_SCRIPT) {
        pg_options_register(hook->spank);
    }
}

static void on_options_read(struct pg_pool *pool, void *context)
{
    const struct hook *hook = context;
    (void)pool;
    if (spank_context() != S_CTX_REMOTE)
        pg_options_pass_on(hook->spank);
    else if ((trigger = pg_trigger_read(hook->spank)) != PG_TRIGGER_NO)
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
    bool may_be_pilot = trigger == PG_TRIGGER_YES || pg_trigger_guess(pool, &step);
    pg_pairs result = may_be_pilot ? pg_step_guard_launch(pool, &step, shared) : (pg_pairs){0};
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

static void on_task_exit(struct pg_pool *pool, void *context)
{
    const struct hook *hook = context;
    pg_pairs result = pg_shared_result_read(pool, shared);
    if (!result.count || !is_first_task(hook->spank))
        return;
    int status = 0;
    spank_get_item(hook->spank, S_TASK_EXIT_STATUS, &status);
    struct pg_step step = pg_step_read(pool, hook->spank, hook->arguments);
    pg_step_guard_end(pool, &step, result, status);
}

int slurm_spank_init(spank_t spank, int ac, char *argv[])
{
    return call(on_init, spank, ac, argv);
}

int slurm_spank_init_post_opt(spank_t spank, int ac, char *argv[])
{
    return call(on_options_read, spank, ac, argv);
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
