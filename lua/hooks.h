/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Calling the policy's hooks, and making a verdict of what they return. */
#ifndef PG_LUA_HOOKS_H
#define PG_LUA_HOOKS_H

#include "lua/request.h"

/* Adds to the answer which hooks there are. Raises an error if one is no function. */
void pg_hooks_announce(lua_State *lua);

/* Serves the call that has begun. */
void pg_hooks_serve(lua_State *lua);

#endif
