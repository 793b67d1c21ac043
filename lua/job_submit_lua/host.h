/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of C functions through which lua/job_submit_lua/wrapper.lua reaches the worker. */
#ifndef PG_LUA_JOB_SUBMIT_LUA_HOST_H
#define PG_LUA_JOB_SUBMIT_LUA_HOST_H

#include "job_submit_lua/library.h"

/* Called by Lua, with package.loadlib. It is how the worker learns of the plugin's state. */
pg_job_submit_lua_function pg_job_submit_lua_host_open;

#endif
