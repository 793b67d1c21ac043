/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/job_update.h"

#include <errno.h>
#include <slurm/slurm_errno.h>

#include "slurm/compat.h"

static bool is_given(uint16_t count)
{
    return count && count < NO_VAL16;
}

uint32_t pg_job_update_tasks(const slurm_job_info_t *job)
{
    bool is_worked_out = is_given(job->ntasks_per_node) || is_given(job->ntasks_per_tres);
    return PG_UPDATE_COUNTS_TASKS && is_worked_out && job->num_tasks < NO_VAL ? job->num_tasks : 0;
}

int pg_job_update(uint32_t job_id, uint32_t tasks, job_desc_msg_t *changes)
{
    if (!changes->job_id_str)
        PG_DESCRIPTOR_JOB_ID(changes) = job_id;
    if (tasks)
        changes->num_tasks = tasks;
    if (slurm_update_job(changes) == SLURM_SUCCESS)
        return 0;
    return errno ? errno : SLURM_ERROR;
}
