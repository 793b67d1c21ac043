/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds a policy's mistakes without running it. */
#ifndef PG_LUA_TOOLS_LINT_H
#define PG_LUA_TOOLS_LINT_H

#include "lua/request.h"

/*
 * Looks through the Lua files that were fetched, in a state that has run none of them. For each
 * mistake the answer gets PG_WIRE_LINT and the three keys that follow it.
 */
void pg_lint(lua_State *lua);

#endif
