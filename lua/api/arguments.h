/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks that the functions of the API make on how they were called. */
#ifndef PG_LUA_API_ARGUMENTS_H
#define PG_LUA_API_ARGUMENTS_H

#include "lua/request.h"

/* Copies a string argument into the pool. Raises an error if it is none, or holds a NUL. */
const char *pg_lua_string_argument(lua_State *lua, int index);

/* Raises an error unless that hook is running. */
void pg_lua_require_hook(lua_State *lua, enum pg_hook hook, const char *function);

#endif
