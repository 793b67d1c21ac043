/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Between slurmctld's job descriptor and pg_job. */
#ifndef PG_SLURM_DESCRIPTOR_H
#define PG_SLURM_DESCRIPTOR_H

#include <slurm/slurm.h>
#include <slurm/slurm_version.h>

#include "core/job.h"

/* job_modify can explain a refusal from 23.02 on; before, it has no such parameter. */
#define PG_MODIFY_TAKES_MESSAGE (SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 2, 0))

/* Good until the descriptor is edited. */
struct pg_job pg_descriptor_view(const job_desc_msg_t *descriptor);

/* Applies edits that pg_job_edit accepts. Their values must not point into the descriptor. */
void pg_descriptor_edit(struct pg_pool *pool, job_desc_msg_t *descriptor, pg_pairs edits);

/*
 * Takes every change out of an update, whoever put it in, but this AdminComment unless it is NULL.
 * `tasks` is as in job_update.h.
 */
void pg_descriptor_only_comment(job_desc_msg_t *descriptor, const char *admin_comment,
                                uint32_t tasks);

/* Removes the variables that only pilotguard may set. */
void pg_descriptor_unmark(job_desc_msg_t *descriptor);

/* Adds NAME=value to the job's environment, if it has one here, or to its spank_job_env. */
void pg_descriptor_add_variable(job_desc_msg_t *descriptor, const char *variable);
void pg_descriptor_add_spank_variable(job_desc_msg_t *descriptor, const char *variable);

/* Adds lines to the message that a hook leaves for the client, after those of earlier plugins. */
void pg_descriptor_tell(struct pg_pool *pool, char **message, const char *lines);

/*
 * Reads a variable of spank_job_env, and the id, from the opaque record that job_modify is given.
 * False if this Slurm offers no way. It reads the job's saved files, so ask only when needed.
 */
bool pg_descriptor_identify(struct pg_pool *pool, void *record, const char *name,
                            const char **value, uint32_t *job_id);

#endif
