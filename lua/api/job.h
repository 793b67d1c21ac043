/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `job` in Lua: a proxy that asks for each field when it is read, and notes each edit. */
#ifndef PG_LUA_API_JOB_H
#define PG_LUA_API_JOB_H

#include "lua/request.h"

/* Pushes the job of the call that is beginning. */
void pg_lua_job_push(lua_State *lua);

/* Every name that `job` knows, and whether a policy may assign to one. */
pg_strings pg_lua_job_names(void);
bool pg_lua_job_is_writable(const char *name);

/*
 * The edit that assigning the value at `index` to this name stands for, even if the field is only
 * to be read. Raises an error for a name that is no field of Slurm's, or a value that does not fit.
 */
struct pg_pair pg_lua_job_edit(lua_State *lua, const char *name, int index);

#endif
