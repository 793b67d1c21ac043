/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The part of both hooks that runs a site's own job_submit.lua. */
#ifndef PG_JOB_SUBMIT_JOB_SUBMIT_LUA_HOOK_H
#define PG_JOB_SUBMIT_JOB_SUBMIT_LUA_HOOK_H

#include "job_submit/hooks.h"

/* Gives the request to the script, if there is one. False if that has set a result but success. */
bool pg_job_submit_lua_hook(struct pg_pool *pool, struct pg_hook_call *call);

#endif
