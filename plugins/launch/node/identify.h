/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Whose step this is. No other part of a node reads a job's environment or AdminComment, and what
 * passes a limit of core/size_limits.h is taken to be absent.
 */
#ifndef PG_LAUNCH_NODE_IDENTIFY_H
#define PG_LAUNCH_NODE_IDENTIFY_H

#include "launch/node/guarded_step.h"

/* Slurm sets this after the checks, for a job that it has requeued. */
#define PG_ENV_RESTART_COUNT "SLURM_RESTART_COUNT"
/* The id of a job that srun has found to be no pilot, so that its nodes need not all ask. */
#define PG_ENV_NO_PILOT "SLURM_PILOTGUARD_NO_PILOT"

/* Could the step be a pilot's? */
enum pg_trigger {
    PG_TRIGGER_NO,
    PG_TRIGGER_YES,
    PG_TRIGGER_GUESS, /* srun outside a batch job, whose environment slurmctld never had */
};

/* These four look at the environment alone. */
enum pg_trigger pg_identify_trigger(const struct pg_step *step);
/* Fills in what the job's variables tell of it. */
void pg_identify_job(struct pg_job *job);
/* Is it worth a request from this node to learn whether the step is a pilot's? */
bool pg_identify_may_ask(const struct pg_step *step);
bool pg_identify_restart(pg_strings environment);

/* Each of these two sets the tag, the role and the report's identity if it returns true. */
/* From the environment alone: is this a step of a batch pilot that has started? */
bool pg_identify_admitted(struct pg_guarded_step *guarded);
/* From the job's info: is this a pilot at all? */
bool pg_identify_pilot(struct pg_guarded_step *guarded);

/* What a batch pilot that starts must have in its environment, for pg_identify_admitted. */
pg_pairs pg_identify_admission_variables(const struct pg_guarded_step *guarded);

/* Reads the info of whichever job has this id now, with its tag. Leaves it alone if that fails. */
bool pg_identify_load(struct pg_io *io, uint32_t job_id, pg_deadline deadline,
                      struct pg_job_info *info);
/* Is this the report's job, and not another that has had its id? */
bool pg_identify_is_about(const struct pg_report *report, const struct pg_job_info *info);
/* Reads the step's own job anew. Another with its id counts as none. */
bool pg_identify_reload(struct pg_guarded_step *guarded, pg_deadline deadline);

/* The key that the launches of this job have, or 0 if its info cannot tell. */
uint64_t pg_identify_job_key(struct pg_pool *pool, uint32_t job_id, const struct pg_job_info *info);

#endif
