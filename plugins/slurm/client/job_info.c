/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/job_info.h"

#include <errno.h>

#include "base/text.h"
#include "slurm/client/controller.h"
#include "slurm/client/queue.h"
#include "slurm/compat.h"

/* The tasks of an array that have yet to start share one record. */
static const slurm_job_info_t *find(struct pg_pool *pool, const job_info_msg_t *answer, uint32_t id,
                                    const char *array_task)
{
    const slurm_job_info_t *waiting = NULL;
    for (uint32_t i = 0; i < answer->record_count; i++) {
        const slurm_job_info_t *info = &answer->job_array[i];
        if (array_task ? pg_equal(array_task, pg_format(pool, "%u_%u", id, info->array_task_id))
                       : info->job_id == id)
            return info;
        if (array_task && info->array_task_str)
            waiting = info;
    }
    return waiting;
}

static struct pg_job copy_job(struct pg_pool *pool, const slurm_job_info_t *info)
{
    const struct pg_pair texts[] = {
        {"account", info->account},
        {"admin_comment", info->admin_comment},
        {"alloc_node", info->alloc_node},
        {"array_inx", info->array_task_str},
        {"comment", info->comment},
        {"dependency", info->dependency},
        {"exc_nodes", info->exc_nodes},
        {"features", info->features},
        {"licenses", info->licenses},
        {"mail_user", info->mail_user},
        {"name", info->name},
        {"network", info->network},
        {"partition", info->partition},
        {"qos", info->qos},
        {"req_nodes", info->req_nodes},
        {"reservation", info->resv_name},
        {"std_err", info->std_err},
        {"std_in", info->std_in},
        {"std_out", info->std_out},
        {"tres_per_job", info->tres_per_job},
        {"tres_per_node", info->tres_per_node},
        {"tres_per_socket", info->tres_per_socket},
        {"tres_per_task", info->tres_per_task},
        {"wckey", info->wckey},
        {"work_dir", info->work_dir},
    };
    struct pg_job job = pg_job_unset();
    for (size_t i = 0; i < PG_COUNT(texts); i++)
        if (!pg_empty(texts[i].value))
            pg_job_set(&job, pg_field_named(texts[i].key), pg_copy(pool, texts[i].value));
    job.job_id = info->array_task_str ? 0 : info->job_id; /* a task gets its own as it starts */
    job.user_id = info->user_id;
    job.group_id = info->group_id;
    job.cpus_per_task = info->cpus_per_task;
    job.mail_type = info->mail_type;
    job.min_cpus = info->num_cpus;
    job.min_nodes = info->num_nodes;
    job.max_nodes = info->max_nodes ? info->max_nodes : PG_NO_VAL;
    job.nice = info->nice;
    job.ntasks_per_node = info->ntasks_per_node ? info->ntasks_per_node : PG_NO_VAL16;
    job.num_tasks = info->num_tasks ? info->num_tasks : PG_NO_VAL;
    job.pn_min_cpus = info->pn_min_cpus;
    job.pn_min_memory = info->pn_min_memory;
    job.pn_min_tmp_disk = info->pn_min_tmp_disk;
    job.requeue = info->requeue;
    job.time_limit = info->time_limit;
    job.time_min = info->time_min ? info->time_min : PG_NO_VAL;
    job.from_scrontab = info->bitflags & CRON_JOB;
    return job;
}

static bool fail_absent(struct pg_pool *pool, const char *id, struct pg_error *error)
{
    return pg_fail(
        pool, error,
        "the controller shows no job %s; for one that has ended, try `pilotguard why %s`", id, id);
}

bool pg_job_info_load_as_submitted(struct pg_pool *pool, uint32_t id, const char *array_task,
                                   struct pg_job *job, struct pg_error *error)
{
    const char *label = array_task ? array_task : pg_format(pool, "%u", id);
    job_info_msg_t *answer;
    if (slurm_load_job(&answer, PG_JOB_TO_LOAD(id), SHOW_ALL) != SLURM_SUCCESS)
        return errno == ESLURM_INVALID_JOB_ID ? fail_absent(pool, label, error)
                                              : pg_controller_fail(pool, error, "load the job");
    const slurm_job_info_t *info = find(pool, answer, id, array_task);
    bool loaded = info || fail_absent(pool, label, error);
    if (info) {
        *job = copy_job(pool, info);
        job->lacks_environment = info->batch_flag;
        if (info->batch_flag)
            job->script = pg_queue_load_script(
                pool, info->het_job_id ? info->het_job_id : info->job_id, error);
        loaded = !info->batch_flag || job->script;
    }
    slurm_free_job_info_msg(answer);
    return loaded;
}
