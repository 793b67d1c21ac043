/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The background threads, which do for the hooks all that may block. */
#ifndef PG_JOB_SUBMIT_BACKGROUND_H
#define PG_JOB_SUBMIT_BACKGROUND_H

#include "core/policy.h"
#include "job_submit/job_submit_lua/service.h"
#include "job_submit/recorder.h"

/* What the hooks use. Each is NULL if it could not be made. */
struct pg_services {
    struct pg_policy *policy;
    struct pg_recorder *recorder;
    struct pg_job_submit_lua_service *job_submit_lua;
};

/* Returns once the configuration and the policy are in force, or have taken too long. */
struct pg_services pg_background_start(void);

/* No hook may be running. A thread that is stuck on a dead mount is left behind. */
void pg_background_stop(void);

#endif
