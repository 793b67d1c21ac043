/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/api/sandbox.h"

#include <lualib.h>

#include "lua/api/files.h"

/* What is not named here does not exist, whatever a later Lua may add. NULL keeps all. */
static const struct library {
    const char *name;
    lua_CFunction open;
    const char *kept;
} libraries[] = {
    {LUA_GNAME, luaopen_base,
     "_G _VERSION assert collectgarbage error getmetatable ipairs next pairs pcall rawequal rawget "
     "rawlen rawset select setmetatable tonumber tostring type xpcall"},
    {LUA_STRLIBNAME, luaopen_string,
     "byte char find format gmatch gsub len lower match pack packsize rep reverse sub unpack "
     "upper"},
    {LUA_OSLIBNAME, luaopen_os, "clock date difftime time"},
    {LUA_MATHLIBNAME, luaopen_math, NULL},
    {LUA_TABLIBNAME, luaopen_table, NULL},
    {LUA_UTF8LIBNAME, luaopen_utf8, NULL},
    {"pilot", pg_sandbox_open_pilot, NULL},
    {"slurm", pg_sandbox_open_slurm, NULL},
};

static void keep_only(lua_State *lua, const char *names)
{
    pg_strings kept = pg_split(&pg_lua_request.pool, names, ' ');
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        if (!pg_strings_have(kept, lua_tostring(lua, -2))) {
            lua_pushvalue(lua, -2);
            lua_pushnil(lua);
            lua_rawset(lua, -5);
        }
    }
}

/* The clock is the caller's, so that a test can set it. */
static int os_time(lua_State *lua)
{
    if (!lua_isnoneornil(lua, 1))
        return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
    lua_pushinteger(lua, pg_lua_request.now);
    return 1;
}

static int os_date(lua_State *lua)
{
    if (lua_isnoneornil(lua, 2)) {
        lua_settop(lua, 1);
        lua_pushinteger(lua, pg_lua_request.now);
    }
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

static void wrap(lua_State *lua, const char *name, lua_CFunction wrapper)
{
    lua_getfield(lua, -1, name);
    lua_pushcclosure(lua, wrapper, 1);
    lua_setfield(lua, -2, name);
}

void pg_sandbox_open(lua_State *lua)
{
    for (size_t i = 0; i < PG_COUNT(libraries); i++) {
        luaL_requiref(lua, libraries[i].name, libraries[i].open, true);
        if (libraries[i].kept)
            keep_only(lua, libraries[i].kept);
        lua_pop(lua, 1);
    }
    lua_register(lua, "require", pg_files_require);
    lua_register(lua, "print", pg_sandbox_print);
    lua_getglobal(lua, LUA_OSLIBNAME);
    wrap(lua, "time", os_time);
    wrap(lua, "date", os_date);
    lua_getglobal(lua, LUA_STRLIBNAME);
    lua_getfield(lua, -1, "format");
    lua_setfield(lua, LUA_REGISTRYINDEX, "format");
    lua_pop(lua, 2);
}

const char *pg_sandbox_format(lua_State *lua)
{
    luaL_checkany(lua, 1);
    if (lua_gettop(lua) > 1) {
        lua_getfield(lua, LUA_REGISTRYINDEX, "format");
        lua_insert(lua, 1);
        lua_call(lua, lua_gettop(lua) - 1, 1);
    }
    return luaL_tolstring(lua, -1, NULL);
}
