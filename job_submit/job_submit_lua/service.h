/* SPDX-License-Identifier: GPL-2.0-or-later */
/* JobSubmitLua: a site's own job_submit.lua, kept running in a worker. */
#ifndef PG_JOB_SUBMIT_JOB_SUBMIT_LUA_SERVICE_H
#define PG_JOB_SUBMIT_JOB_SUBMIT_LUA_SERVICE_H

#include "core/config_types.h"

struct pg_job_submit_lua_service;

/* Call it from the plugin's init. It starts nothing. NULL without memory. */
struct pg_job_submit_lua_service *pg_job_submit_lua_service_create(void);

/* From one thread, at any time. The first script starts the service's threads. */
void pg_job_submit_lua_service_configure(struct pg_job_submit_lua_service *service,
                                         const struct pg_job_submit_lua_settings *settings,
                                         const char *data_dir);

/* Is there no script, or has it been tried? */
bool pg_job_submit_lua_service_is_settled(const struct pg_job_submit_lua_service *service);

/* No hook may be running. A thread that is stuck on a dead mount is left behind. */
void pg_job_submit_lua_service_destroy(struct pg_job_submit_lua_service *service);

#endif
