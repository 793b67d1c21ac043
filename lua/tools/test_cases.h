/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A file of test cases, turned into pairs for `pilotguard policy test`. */
#ifndef PG_LUA_TOOLS_TEST_CASES_H
#define PG_LUA_TOOLS_TEST_CASES_H

#include "lua/request.h"

/*
 * test(name, case). The answer gets PG_WIRE_CASE, and then each value under its path in the
 * table, such as "job.time_limit" or "expect.edits.partition". Items of a list share a key.
 */
int pg_test_cases_add(lua_State *lua);

#endif
