/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Hands the nodes' reports from the hooks to launch/controller/receive.h. */
#ifndef PG_JOB_SUBMIT_REPORTS_H
#define PG_JOB_SUBMIT_REPORTS_H

#include "job_submit/hooks.h"

/* Returns false if the call is no report. Otherwise it has set the call's result. */
bool pg_reports_take(struct pg_pool *pool, struct pg_hook_call *call);

/* For any other update, once its AdminComment is settled. */
void pg_reports_note_comment(struct pg_hook_call *call);

#endif
