/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that a policy can reach: a part of Lua's library, `pilot` and `slurm`. */
#ifndef PG_LUA_API_SANDBOX_H
#define PG_LUA_API_SANDBOX_H

#include "lua/request.h"

/* Fills the globals of an empty state. */
void pg_sandbox_open(lua_State *lua);

/* Each pushes the table of its name. */
int pg_sandbox_open_pilot(lua_State *lua);
int pg_sandbox_open_slurm(lua_State *lua);

/* Pushes string.format of all the arguments; a lone argument is taken as it is. */
const char *pg_sandbox_format(lua_State *lua);

/* `print`, which writes to the log. */
int pg_sandbox_print(lua_State *lua);

/* The text of a value that pilot.refuse made, or NULL for any other value. */
const char *pg_sandbox_refusal(lua_State *lua, int index);

/* "ESLURM_..." for a code, or NULL. */
const char *pg_sandbox_error_name(lua_Integer code);

#endif
