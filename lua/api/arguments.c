/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/api/arguments.h"

#include <string.h>

#include "lua/limits.h"

const char *pg_lua_string_argument(lua_State *lua, int index)
{
    size_t length;
    luaL_checktype(lua, index, LUA_TSTRING);
    const char *string = lua_tolstring(lua, index, &length);
    if (strlen(string) != length)
        luaL_error(lua, "a string with a NUL byte cannot be given to Slurm");
    pg_limits_check_pool();
    return pg_copy_bytes(&pg_lua_request.pool, string, length);
}

void pg_lua_require_hook(lua_State *lua, enum pg_hook hook, const char *function)
{
    if (pg_lua_request.hook != hook)
        luaL_error(lua, "%s works only in %s", function, pg_hook_names[hook]);
}
