/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one way to update a job, so that nothing else of it changes. */
#ifndef PG_SLURM_JOB_UPDATE_H
#define PG_SLURM_JOB_UPDATE_H

#include <slurm/slurm.h>

/*
 * From 23.02 on, an update that names no task count has Slurm work one out from the tasks per node
 * or per GPU. Where the job's own differs, that resizes a waiting job, and fails for a running one.
 * This is the count to name against that, or 0 if none is needed.
 */
uint32_t pg_job_update_tasks(const slurm_job_info_t *job);

/*
 * Sends `changes`, which slurm_init_job_desc_msg has begun. The id names one record: one component,
 * or the tasks of an array that wait. A job_id_str in `changes` takes its place.
 * Returns 0 or Slurm's error, which is also in errno.
 */
int pg_job_update(uint32_t job_id, uint32_t tasks, job_desc_msg_t *changes);

#endif
