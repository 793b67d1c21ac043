/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job's id, in each form that Slurm's commands show. */
#ifndef PG_CLI_JOB_ID_H
#define PG_CLI_JOB_ID_H

#include <stdint.h>

#include "base/error.h"

/*
 * Takes 12, 12_3 for a task of an array, 12+1 for a component, or a SLUID, which Slurm is asked
 * about. `id` becomes that of the job or its array, and `array_task` "12_3" or NULL.
 */
bool pg_job_id_read(struct pg_pool *pool, const char *word, uint32_t *id, const char **array_task,
                    struct pg_error *error);

#endif
