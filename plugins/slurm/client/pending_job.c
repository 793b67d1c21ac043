/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/client/pending_job.h"

#include <time.h>

#include "base/text.h"
#include "slurm/client/controller.h"
#include "slurm/compat.h"

/* As a number, the id names one record: one component, or the tasks of an array that wait. */
static job_desc_msg_t request_about(const struct pg_queued_job *job)
{
    job_desc_msg_t request;
    slurm_init_job_desc_msg(&request);
    PG_DESCRIPTOR_JOB_ID(&request) = job->id;
    return request;
}

static bool update(struct pg_pool *pool, const struct pg_queued_job *job, job_desc_msg_t *request,
                   struct pg_error *error)
{
    const char *what = pg_format(pool, "update job %s", job->label);
    return slurm_update_job(request) == SLURM_SUCCESS || pg_controller_fail(pool, error, what);
}

bool pg_pending_job_set_begin(struct pg_pool *pool, const struct pg_queued_job *job,
                              pg_unix_time begin, struct pg_error *error)
{
    job_desc_msg_t request = request_about(job);
    time_t now = time(NULL);
    request.begin_time = begin > now ? begin : now;
    return update(pool, job, &request, error);
}
