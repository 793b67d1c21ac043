/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds a policy's mistakes without running it. */
#ifndef PG_LUA_TOOLS_LINT_H
#define PG_LUA_TOOLS_LINT_H

#include "lua/request.h"

/*
 * Looks through the Lua files that were fetched, in a state that has run none of them. For each
 * mistake the answer gets "lint" (the kind), "lint.severity", "lint.message" and "lint.remedy".
 */
void pg_lint(lua_State *lua);

#endif
