/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/explain/implied.h"

#include <string.h>
#include <strings.h>

#include "base/path.h"
#include "base/text.h"
#include "slurm/client/hostlist.h"
#include "slurm/compat.h"

/* Later releases leave the tasks of --ntasks-per-node to the controller, and -N to its word. */
#define IS_OLD_SBATCH (PG_SLURM_YYMM < 2302)

static const char *full_path(struct pg_pool *pool, const struct pg_job *job, const char *path)
{
    if (!path || *path == '/')
        return path;
    return strcasecmp(path, "none") == 0 ? "/dev/null"
                                         : pg_format(pool, "%s/%s", job->work_dir, path);
}

static void count_listed_nodes(struct pg_pool *pool, struct pg_job *job)
{
    pg_strings names = pg_hostlist_expand(pool, job->req_nodes);
    if (!names.count)
        return;
    job->req_nodes = pg_hostlist_format(pool, names);
    size_t count = pg_hostlist_expand(pool, job->req_nodes).count;
    if (job->min_nodes == PG_NO_VAL || (IS_OLD_SBATCH && job->min_nodes < count))
        job->min_nodes = count;
}

/* The product of the sockets, cores and threads that were asked for; 0 if none was. */
static uint64_t threads_of_node(pg_pairs given)
{
    static const char *const names[] = {"sockets-per-node", "cores-per-socket", "threads-per-core"};
    uint64_t product = 0;
    for (size_t i = 0; i < PG_COUNT(names); i++) {
        uint64_t number;
        if (pg_pairs_get(given, names[i]) &&
            pg_parse_number(pg_pairs_get(given, names[i]), UINT16_MAX, &number))
            product = (product ? product : 1) * number;
    }
    return product;
}

static void fit_nodes_to_tasks(struct pg_job *job)
{
    if (job->min_nodes == PG_NO_VAL) {
        if (!IS_OLD_SBATCH && job->ntasks_per_node != PG_NO_VAL16 && job->ntasks_per_node)
            job->min_nodes = (job->num_tasks + job->ntasks_per_node - 1) / job->ntasks_per_node;
    } else if (job->num_tasks < job->min_nodes) {
        job->min_nodes = job->max_nodes = job->num_tasks;
    } else if (job->max_nodes != PG_NO_VAL && job->num_tasks < job->max_nodes) {
        job->max_nodes = job->num_tasks;
    }
}

/* Returns how many tasks sbatch reckons with, whether or not it tells the controller. */
static uint64_t count_tasks(struct pg_job *job, pg_pairs given)
{
    if (job->num_tasks != PG_NO_VAL) {
        fit_nodes_to_tasks(job);
        return job->num_tasks;
    }
    if (job->max_nodes != PG_NO_VAL && job->max_nodes != job->min_nodes)
        return 1;
    uint64_t nodes = job->min_nodes == PG_NO_VAL ? 1 : job->min_nodes;
    if (job->ntasks_per_node != PG_NO_VAL16) {
        if (IS_OLD_SBATCH)
            job->num_tasks = nodes * job->ntasks_per_node;
        return nodes * job->ntasks_per_node;
    }
    if (job->min_nodes != PG_NO_VAL && threads_of_node(given))
        return job->num_tasks = nodes * threads_of_node(given);
    return nodes;
}

static void count_cpus(struct pg_job *job, pg_pairs given)
{
    job->min_cpus = count_tasks(job, given);
    if (job->cpus_per_task != PG_NO_VAL16) {
        job->min_cpus *= job->cpus_per_task;
        if (job->pn_min_cpus == PG_NO_VAL16 || job->pn_min_cpus < job->cpus_per_task)
            job->pn_min_cpus = job->cpus_per_task;
    }
    if (pg_pairs_get(given, "overcommit"))
        job->min_cpus = job->min_nodes == PG_NO_VAL ? 1 : job->min_nodes;
}

static void add_gres(struct pg_pool *pool, struct pg_job *job, const char *gres)
{
    if (!gres || strcasecmp(gres, "none") == 0)
        return;
    pg_strings all = pg_split(pool, job->tres_per_node, ',');
    pg_strings items = pg_split(pool, gres, ',');
    PG_EACH (item, items)
        PG_PUSH(pool, &all, pg_concat(pool, PG_GRES_PREFIX, *item));
    job->tres_per_node = pg_join(pool, all, ",");
}

/* From 23.11 on, -c is also a resource of each task; from 24.05 on, a count follows an "=". */
static void spell_tres_per_task(struct pg_pool *pool, struct pg_job *job)
{
    pg_strings all = {0};
    if (PG_SLURM_YYMM >= 2311 && job->cpus_per_task != PG_NO_VAL16)
        PG_PUSH(pool, &all, pg_format(pool, "cpu:%u", (unsigned)job->cpus_per_task));
    pg_strings gpus = pg_split(pool, job->tres_per_task, ',');
    PG_EACH (item, gpus)
        PG_PUSH(pool, &all, *item);
    PG_EACH (item, all) {
        const char *colon = strrchr(*item, ':');
        if (colon && PG_SLURM_YYMM >= 2405)
            *item = pg_format(pool, "%.*s=%s", (int)(colon - *item), *item, colon + 1);
    }
    job->tres_per_task = all.count ? pg_join(pool, all, ",") : NULL;
}

void pg_sbatch_add_implied(struct pg_pool *pool, struct pg_job *job, pg_pairs given)
{
    if (pg_pairs_get(given, "chdir"))
        job->work_dir = pg_path_join(pool, job->work_dir, pg_pairs_get(given, "chdir"));
    job->std_in = full_path(pool, job, job->std_in ? job->std_in : "none");
    job->std_out = full_path(pool, job, job->std_out);
    job->std_err = full_path(pool, job, job->std_err);
    /* The controller drops an ordinary user's priority before any plugin sees the job. */
    if (job->user_id != 0)
        job->priority = PG_NO_VAL;
    if (pg_pairs_get(given, "hold"))
        job->priority = 0;
    count_listed_nodes(pool, job);
    count_cpus(job, given);
    spell_tres_per_task(pool, job);
    add_gres(pool, job, pg_pairs_get(given, "gres"));
}
