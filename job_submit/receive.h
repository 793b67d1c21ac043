/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Receiving the nodes' reports. One normally comes as an update of its job's AdminComment. Where
 * Slurm or another plugin refuses that, it comes as a trial submission, and changes no tag.
 */
#ifndef PG_JOB_SUBMIT_RECEIVE_H
#define PG_JOB_SUBMIT_RECEIVE_H

#include "job_submit/hooks.h"

/* Each returns false if the call is no report. Otherwise it has set the call's result. */
bool pg_receive_update(struct pg_pool *pool, struct pg_hook_call *call);
bool pg_receive_trial(struct pg_pool *pool, struct pg_hook_call *call);

/* For any other update, once its AdminComment is settled. */
void pg_receive_note_comment(const struct pg_hook_call *call);

#endif
