/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/pending_job.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "core/decide.h"
#include "slurm/client/controller.h"
#include "slurm/compat.h"
#include "slurm/job_update.h"

static job_desc_msg_t new_request(void)
{
    job_desc_msg_t request;
    slurm_init_job_desc_msg(&request);
    return request;
}

bool pg_pending_job_change(struct pg_pool *pool, const struct pg_queued_job *job,
                           const struct pg_job_changes *changes, struct pg_error *error)
{
    job_desc_msg_t request = new_request();
    const char *tasks = pg_after(strchr(job->label, '['), "[");
    time_t now = time(NULL);
    if (changes->sets_begin)
        request.begin_time = changes->begin > now ? changes->begin : now;
    request.exc_nodes = pg_copy(pool, changes->excluded_nodes);
    request.admin_comment = pg_copy(pool, changes->admin_comment);
    if (changes->splits && tasks)
        request.job_id_str = pg_format(pool, "%u_%lu", job->array_id, strtoul(tasks, NULL, 10));
    int code = pg_job_update(job->id, job->tasks_to_say, &request);
    if (!code)
        return true;
    pg_controller_fail(pool, error, pg_format(pool, "update job %s", job->label));
    if (code == ESLURM_JOB_NOT_PENDING || code == ESLURM_JOB_FINISHED ||
        code == ESLURM_INVALID_JOB_ID)
        error->number = EALREADY;
    return false;
}

bool pg_pending_job_try(struct pg_pool *pool, uint32_t job_id, const char *name)
{
    job_desc_msg_t request = new_request();
    PG_DESCRIPTOR_JOB_ID(&request) = job_id;
    request.name = pg_copy(pool, name);
    request.work_dir = pg_copy(pool, "/");
    request.user_id = geteuid();
    request.group_id = getegid();
    request.time_limit = 1;
    will_run_response_msg_t *answer = NULL;
    bool can_start = slurm_job_will_run2(&request, &answer) == SLURM_SUCCESS && answer;
    slurm_free_will_run_response_msg(answer);
    return can_start;
}

bool pg_pending_job_can_start(struct pg_pool *pool, const struct pg_queued_job *job)
{
    return pg_pending_job_try(pool, job->id, PG_PROBE_NAME);
}
