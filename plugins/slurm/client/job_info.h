/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job that the controller has, put back into the form in which jobs are submitted. */
#ifndef PG_SLURM_CLIENT_JOB_INFO_H
#define PG_SLURM_CLIENT_JOB_INFO_H

#include "core/job.h"

/*
 * `array_task` is such as "7_2" for a task of the array `id`, and else NULL. The fields are as they
 * stand now, and only a batch job has a script. Slurm gives that to the job's owner and to
 * operators alone. Call pg_controller_connect first.
 */
bool pg_job_info_load_as_submitted(struct pg_pool *pool, uint32_t id, const char *array_task,
                                   struct pg_job *job, struct pg_error *error);

#endif
