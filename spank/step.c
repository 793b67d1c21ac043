/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/step.h"

#include <slurm/slurm.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "launch/node/identify.h"
#include "slurm/daemon.h"
#include "spank/later_setup.h"
#include "spank/options.h"

static uint32_t number_item(spank_t spank, spank_item_t item)
{
    uint32_t number = 0;
    spank_get_item(spank, item, &number);
    return number;
}

pg_strings pg_step_environment(spank_t spank)
{
    char **variables = NULL;
    if (spank_context() != S_CTX_REMOTE)
        variables = environ;
    else
        spank_get_item(spank, S_JOB_ENV, &variables);
    pg_strings environment = {.items = (const char **)variables};
    while (variables && variables[environment.count])
        environment.count++;
    return environment;
}

struct pg_step pg_step_glance(spank_t spank)
{
    struct pg_step step = {
        .job = {.job_id = number_item(spank, S_JOB_ID), .environment = pg_step_environment(spank)},
        .id = number_item(spank, S_JOB_STEPID),
        .node_count = number_item(spank, S_JOB_NNODES),
        .has_pilot_option = pg_options_given()};
    step.is_batch = step.id == SLURM_BATCH_SCRIPT;
    return step;
}

/* The task is in the job's folder already, unless joining a mount namespace moved it to "/". */
static const char *work_dir(struct pg_pool *pool)
{
    char *found = getcwd(NULL, 0);
    const char *folder = pg_copy(pool, found);
    free(found);
    return pg_equal(folder, "/") ? NULL : folder;
}

static struct pg_job read_job(struct pg_pool *pool, spank_t spank)
{
    struct pg_job job = pg_job_unset();
    job.job_id = number_item(spank, S_JOB_ID);
    job.user_id = number_item(spank, S_JOB_UID);
    job.group_id = number_item(spank, S_JOB_GID);
    job.environment = pg_step_environment(spank);
    job.work_dir = work_dir(pool);
    pg_identify_job(&job);
    return job;
}

static void read_batch(struct pg_pool *pool, spank_t spank, struct pg_step *step)
{
    int count = 0;
    char **words = NULL;
    spank_get_item(spank, S_JOB_ARGV, &count, &words);
    step->script_path = count ? words[0] : NULL;
    step->later_setup = pg_later_setup_find(pool);
    for (int i = 0; i < count; i++)
        PG_PUSH(pool, &step->job.argv, words[i]);
}

struct pg_step pg_step_read(struct pg_pool *pool, spank_t spank, pg_strings arguments)
{
    bool is_step = spank_context() == S_CTX_REMOTE;
    struct pg_step step = is_step ? pg_step_glance(spank) : (struct pg_step){0};
    const char *config_path = pg_env_get(arguments, "config");
    step.config_path = config_path ? config_path : pg_daemon_config_path(pool);
    step.slurm_user = pg_daemon_slurm_user();
    if (!is_step)
        return step;

    const char *node = getenv("SLURMD_NODENAME"); /* slurmstepd's own, not the job's */
    step.node = node ? node : "this node";
    step.cluster = pg_daemon_cluster();
    step.job = read_job(pool, spank);
    step.on_first_node = step.is_batch || number_item(spank, S_JOB_NODEID) == 0;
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
