/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/api/files.h"

#include <string.h>

#include "lua/api/arguments.h"
#include "lua/tools/lexer.h"

static const char *text_of(lua_State *lua, const char *name, bool is_lua)
{
    struct pg_policy_file *file = pg_file_table_fetch(name);
    if (file && file->text) {
        file->is_lua |= is_lua;
        return file->text;
    }
    if (file)
        luaL_error(lua, "%s", file->error);
    luaL_error(lua, "%s was not read when the policy loaded; read it outside the hooks", name);
    return "";
}

void pg_files_compile(lua_State *lua, const char *name)
{
    const char *text = text_of(lua, name, true);
    if (*text == '#')
        text += strcspn(text, "\n");
    const char *chunk_name = pg_format(&pg_lua_request.pool, "@%s", name);
    if (luaL_loadbufferx(lua, text, strlen(text), chunk_name, "t") != LUA_OK)
        lua_error(lua);
}

const char *pg_files_module_name(const char *module)
{
    char *name = pg_format(&pg_lua_request.pool, "%s.lua", module);
    for (size_t i = 0; module[i]; i++)
        if (name[i] == '.')
            name[i] = '/';
    return name;
}

void pg_files_fetch_named(lua_State *lua)
{
    /* The table grows, and may move, as this goes through it. */
    for (size_t i = 0; i < pg_file_table_all().count; i++) {
        struct pg_policy_file naming = pg_file_table_all().items[i];
        if (!naming.is_lua)
            continue;
        pg_files_compile(lua, naming.name);
        lua_pop(lua, 1);
        pg_lexemes lexemes = pg_lex(&pg_lua_request.pool, naming.text);
        PG_EACH (lexeme, lexemes) {
            const char *module = pg_lex_literal_call(lexeme, NULL, "require");
            const char *data = pg_lex_data_file(lexeme);
            struct pg_policy_file *file = NULL;
            if (module || data)
                file = pg_file_table_fetch(module ? pg_files_module_name(module) : data);
            if (file && module && file->text)
                file->is_lua = true;
        }
    }
}

int pg_files_require(lua_State *lua)
{
    static char in_progress;
    const char *module = pg_lua_string_argument(lua, 1);
    lua_settop(lua, 1);
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, "modules");
    if (lua_getfield(lua, 2, module) == LUA_TLIGHTUSERDATA)
        return luaL_error(lua, "module \"%s\" requires itself, or failed to load before", module);
    if (!lua_isnil(lua, -1))
        return 1;

    pg_files_compile(lua, pg_files_module_name(module));
    lua_pushlightuserdata(lua, &in_progress);
    lua_setfield(lua, 2, module);
    lua_pushvalue(lua, 1);
    lua_call(lua, 1, 1);
    if (lua_isnil(lua, -1))
        lua_pushboolean(lua, true);
    lua_pushvalue(lua, -1);
    lua_setfield(lua, 2, module);
    return 1;
}

int pg_files_read(lua_State *lua)
{
    lua_pushstring(lua, text_of(lua, pg_lua_string_argument(lua, 1), false));
    return 1;
}

int pg_files_lines(lua_State *lua)
{
    const char *text = text_of(lua, pg_lua_string_argument(lua, 1), false);
    lua_newtable(lua);
    for (lua_Integer count = 0; *(text += strspn(text, " \t\r\n")); text += strcspn(text, "\n")) {
        size_t length = strcspn(text, "\n");
        while (strchr(" \t\r", text[length - 1]))
            length--;
        if (*text != '#') {
            lua_pushlstring(lua, text, length);
            lua_rawseti(lua, -2, ++count);
        }
    }
    return 1;
}
