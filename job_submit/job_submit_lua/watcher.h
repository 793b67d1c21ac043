/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the version in force in step with a site's script and its modules. */
#ifndef PG_JOB_SUBMIT_JOB_SUBMIT_LUA_WATCHER_H
#define PG_JOB_SUBMIT_JOB_SUBMIT_LUA_WATCHER_H

/* The thread's body. It takes a pg_job_submit_lua_service, and leaves no version in force. */
void *pg_job_submit_lua_watcher_run(void *service);

#endif
