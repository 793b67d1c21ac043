/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Time and memory. A policy that passes a limit ends the worker, which first says where the policy
 * stood; so there is no error that pcall could swallow. This only adds line numbers: the
 * guarantee is that the caller kills the worker.
 */
#ifndef PG_LUA_LIMITS_H
#define PG_LUA_LIMITS_H

#include "lua/request.h"

/* An empty state that may hold so many bytes; or NULL. */
lua_State *pg_limits_create_state(size_t memory);

/* Runs the function in protected mode, until the request's deadline. Answers if it fails. */
bool pg_limits_run(lua_State *lua, lua_CFunction function);

/* Applies PolicyMemory to the request's pool. Call it wherever a policy can grow that in a loop. */
void pg_limits_check_pool(void);

#endif
