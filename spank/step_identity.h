/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whose step this is: its job's tag and key, and the role that the step has in that job. */
#ifndef PG_SPANK_STEP_IDENTITY_H
#define PG_SPANK_STEP_IDENTITY_H

#include "spank/guarded_step.h"

/* Each of these two sets the tag, the role and the report's identity if it returns true. */
/* From the environment alone: is this a step of a batch pilot that has started? */
bool pg_step_read_admission(struct pg_guarded_step *guarded);
/* From the job's record: is this a pilot at all? */
bool pg_step_find_tag(struct pg_guarded_step *guarded);

/* Adds what the node's own files know of an earlier start. */
void pg_step_recall_start(struct pg_guarded_step *guarded);

/* What a batch pilot that starts must have in its environment, for pg_step_read_admission. */
pg_pairs pg_step_admission_variables(const struct pg_guarded_step *guarded);

/* Reads the job's record anew. If that fails, any earlier one stays. */
bool pg_step_load_record(struct pg_guarded_step *guarded);

#endif
