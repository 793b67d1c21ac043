/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/step.h"

#include <slurm/slurm.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "core/tag.h"
#include "slurm/daemon.h"
#include "spank/options.h"

static uint32_t number_item(spank_t spank, spank_item_t item)
{
    uint32_t number = 0;
    spank_get_item(spank, item, &number);
    return number;
}

bool pg_step_is_batch(spank_t spank)
{
    return number_item(spank, S_JOB_STEPID) == SLURM_BATCH_SCRIPT;
}

pg_strings pg_step_environment(spank_t spank)
{
    char **variables = NULL;
    spank_get_item(spank, S_JOB_ENV, &variables);
    pg_strings environment = {.items = (const char **)variables};
    while (variables && variables[environment.count])
        environment.count++;
    return environment;
}

/* The task is in the job's folder already, unless joining a mount namespace moved it to "/". */
static const char *work_dir(struct pg_pool *pool, pg_strings environment)
{
    char *found = getcwd(NULL, 0);
    const char *folder = pg_copy(pool, found);
    free(found);
    return folder && !pg_equal(folder, "/") ? folder : pg_env_get(environment, "SLURM_SUBMIT_DIR");
}

static struct pg_job read_job(struct pg_pool *pool, spank_t spank)
{
    struct pg_job job = pg_job_unset();
    job.job_id = number_item(spank, S_JOB_ID);
    job.user_id = number_item(spank, S_JOB_UID);
    job.group_id = number_item(spank, S_JOB_GID);
    job.environment = pg_step_environment(spank);
    job.name = pg_env_get(job.environment, "SLURM_JOB_NAME");
    job.account = pg_env_get(job.environment, "SLURM_JOB_ACCOUNT");
    job.partition = pg_env_get(job.environment, "SLURM_JOB_PARTITION");
    job.qos = pg_env_get(job.environment, "SLURM_JOB_QOS");
    job.work_dir = work_dir(pool, job.environment);
    return job;
}

static void read_batch(struct pg_pool *pool, spank_t spank, struct pg_step *step)
{
    int count = 0;
    char **words = NULL;
    spank_get_item(spank, S_JOB_ARGV, &count, &words);
    step->script_path = count ? words[0] : NULL;
    for (int i = 0; i < count; i++)
        PG_PUSH(pool, &step->job.argv, words[i]);
}

struct pg_step pg_step_read(struct pg_pool *pool, spank_t spank, pg_strings arguments)
{
    const char *config_path = pg_env_get(arguments, "config");
    struct pg_step step = {.config_path = config_path ? config_path : pg_daemon_config_path(pool),
                           .slurm_user = pg_daemon_slurm_user()};
    if (spank_context() != S_CTX_REMOTE)
        return step;

    const char *node = getenv("SLURMD_NODENAME"); /* slurmstepd's own, not the job's */
    step.node = node ? node : "this node";
    step.job = read_job(pool, spank);
    step.is_batch = pg_step_is_batch(spank);
    step.on_first_node = step.is_batch || number_item(spank, S_JOB_NODEID) == 0;
    step.is_first = number_item(spank, S_JOB_STEPID) == 0;
    step.node_count = number_item(spank, S_JOB_NNODES);
    if (step.is_batch)
        read_batch(pool, spank, &step);

    uint32_t array_id = number_item(spank, S_JOB_ARRAY_ID);
    uint32_t task_id = number_item(spank, S_JOB_ARRAY_TASK_ID);
    if (array_id && array_id != NO_VAL && task_id != NO_VAL)
        step.array_task = pg_format(pool, "%u_%u", array_id, task_id);

    gid_t *groups = NULL;
    int count = 0;
    spank_get_item(spank, S_JOB_SUPPLEMENTARY_GIDS, &groups, &count);
    step.groups = (pg_ids){.items = groups, .count = (size_t)count};
    return step;
}

enum pg_trigger pg_step_trigger(spank_t spank)
{
    uint32_t step_id = SLURM_EXTERN_CONT;
    spank_get_item(spank, S_JOB_STEPID, &step_id);
    if (step_id == SLURM_EXTERN_CONT)
        return PG_TRIGGER_NO;

    pg_strings environment = pg_step_environment(spank);
    if (pg_env_get(environment, PG_ENV_PROFILE) || pg_env_get(environment, PG_ENV_TAG))
        return PG_TRIGGER_YES;
    if (step_id == SLURM_BATCH_SCRIPT || pg_equal(pg_env_get(environment, "ENVIRONMENT"), "BATCH"))
        return PG_TRIGGER_NO;
    return pg_options_given() ? PG_TRIGGER_YES : PG_TRIGGER_GUESS;
}
