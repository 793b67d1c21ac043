/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table `pilot`. */
#include <limits.h>
#include <string.h>

#include "core/address.h"
#include "lua/api/arguments.h"
#include "lua/api/files.h"
#include "lua/api/sandbox.h"
#include "lua/limits.h"

#define REFUSAL "refusal"

static int refuse(lua_State *lua)
{
    if (lua_type(lua, 1) != LUA_TSTRING)
        return luaL_error(lua, "pilot.refuse takes the reason, as a string");
    pg_sandbox_format(lua);
    lua_newuserdatauv(lua, 0, 1);
    lua_insert(lua, -2);
    lua_setiuservalue(lua, -2, 1);
    luaL_setmetatable(lua, REFUSAL);
    return 1;
}

const char *pg_sandbox_refusal(lua_State *lua, int index)
{
    if (!luaL_testudata(lua, index, REFUSAL))
        return NULL;
    lua_getiuservalue(lua, index, 1);
    return lua_tostring(lua, -1);
}

static int add_path(lua_State *lua, const char *function, const char *kind)
{
    pg_lua_require_hook(lua, PG_HOOK_SUBMIT, function);
    const char *path = pg_lua_string_argument(lua, 1);
    bool is_variable = pg_equal(kind, PG_WIRE_TOKEN) && pg_after(path, "env:");
    if ((*path != '/' && !is_variable) || strlen(path) >= PATH_MAX)
        return luaL_error(lua, "%s takes an absolute path", function);
    if (!pg_lua_request_add_answer(kind, path))
        return luaL_error(lua, "%s takes at most %d paths a job", function, PG_POLICY_MAX_LINES);
    return 0;
}

static int add_token(lua_State *lua)
{
    return add_path(lua, "pilot.add_token", PG_WIRE_TOKEN);
}

static int add_bind(lua_State *lua)
{
    return add_path(lua, "pilot.add_bind", PG_WIRE_BIND);
}

static int add_address(lua_State *lua)
{
    pg_lua_require_hook(lua, PG_HOOK_SUBMIT, "pilot.add_address");
    const char *text = pg_lua_string_argument(lua, 1);
    struct pg_address ignored;
    struct pg_error error;
    pg_limits_check_pool();
    if (!pg_address_parse(&pg_lua_request.pool, text, &ignored, &error))
        return luaL_error(lua, "pilot.add_address: %s", error.message);
    if (!pg_lua_request_add_answer(PG_WIRE_ADDRESS, text))
        return luaL_error(lua, "pilot.add_address takes at most %d a job", PG_POLICY_MAX_LINES);
    return 0;
}

/* The registry's "findings" gives the index of each finding's table, or true once it is waived. */
static int waive(lua_State *lua)
{
    pg_lua_require_hook(lua, PG_HOOK_LAUNCH, "pilot.waive");
    lua_settop(lua, 1);
    lua_getfield(lua, LUA_REGISTRYINDEX, "findings");
    lua_pushvalue(lua, 1);
    if (lua_rawget(lua, 2) == LUA_TBOOLEAN)
        return 0;
    if (!lua_isinteger(lua, -1))
        return luaL_error(lua, "pilot.waive takes one of the findings");
    pg_limits_check_pool();
    lua_Integer index = lua_tointeger(lua, -1);
    const char *reason =
        pg_findings_decode(&pg_lua_request.pool, pg_lua_request.question).items[index].reason->name;
    if (!pg_after(reason, "token-") && !pg_after(reason, "bind-"))
        return luaL_error(lua, "%s cannot be waived: only token and bind findings can", reason);
    pg_pairs_add_number(&pg_lua_request.pool, &pg_lua_request.answer, PG_WIRE_WAIVE, index);
    lua_pushvalue(lua, 1);
    lua_pushboolean(lua, true);
    lua_rawset(lua, 2);
    return 0;
}

int pg_sandbox_open_pilot(lua_State *lua)
{
    static const luaL_Reg functions[] = {
        {"refuse", refuse},        {"add_token", add_token},
        {"add_bind", add_bind},    {"add_address", add_address},
        {"waive", waive},          {"read", pg_files_read},
        {"lines", pg_files_lines}, {0},
    };
    luaL_newmetatable(lua, REFUSAL);
    luaL_newlib(lua, functions);
    return 1;
}
