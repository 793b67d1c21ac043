/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/pending_job.h"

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

static bool update(struct pg_pool *pool, const struct pg_queued_job *job, job_desc_msg_t *request,
                   struct pg_error *error)
{
    const char *what = pg_format(pool, "update job %s", job->label);
    return !pg_job_update(job->id, job->tasks_to_say, request) ||
           pg_controller_fail(pool, error, what);
}

bool pg_pending_job_set_begin(struct pg_pool *pool, const struct pg_queued_job *job,
                              pg_unix_time begin, struct pg_error *error)
{
    job_desc_msg_t request = new_request();
    time_t now = time(NULL);
    request.begin_time = begin > now ? begin : now;
    return update(pool, job, &request, error);
}

bool pg_pending_job_exclude(struct pg_pool *pool, const struct pg_queued_job *job,
                            const char *nodes, struct pg_error *error)
{
    job_desc_msg_t request = new_request();
    request.exc_nodes = pg_copy(pool, nodes);
    return update(pool, job, &request, error);
}

/* Slurm passes the request through job_submit as if it were a job, and then uses only its id. */
bool pg_pending_job_can_start(struct pg_pool *pool, const struct pg_queued_job *job)
{
    job_desc_msg_t request = new_request();
    PG_DESCRIPTOR_JOB_ID(&request) = job->id;
    request.name = pg_copy(pool, PG_PROBE_NAME);
    request.work_dir = pg_copy(pool, "/");
    request.user_id = geteuid();
    request.group_id = getegid();
    request.time_limit = 1;
    will_run_response_msg_t *answer = NULL;
    bool can_start = slurm_job_will_run2(&request, &answer) == SLURM_SUCCESS && answer;
    slurm_free_will_run_response_msg(answer);
    return can_start;
}
