/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job that the controller has, put back into the form in which jobs are submitted. */
#ifndef PG_SLURM_CLIENT_JOB_RECORD_H
#define PG_SLURM_CLIENT_JOB_RECORD_H

#include "core/job.h"

/*
 * `id` is as squeue shows it: 7, 7_2 or 7+1. The fields are as they stand now, and only a batch job
 * has a script. Slurm gives that to the job's owner and to operators alone. Call
 * pg_controller_connect first.
 */
bool pg_job_record_load(struct pg_pool *pool, const char *id, struct pg_job *job,
                        struct pg_error *error);

/* Is it an id in one of those forms? */
bool pg_job_record_is_id(struct pg_pool *pool, const char *id);

#endif
