/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/api/files.h"

#include <string.h>

#include "base/path.h"
#include "lua/tools/lexer.h"

static struct pg_pool lasting;
static const char *folder, *main_name;
static pg_policy_files files;

void pg_files_init(const char *policy_path)
{
    folder = pg_copy(&lasting, pg_path_folder(&lasting, policy_path));
    main_name = pg_copy(&lasting, pg_path_name(policy_path));
}

const char *pg_files_main(void)
{
    return main_name;
}

const char *pg_files_path(const char *name)
{
    return pg_equal(folder, ".") ? name : pg_path_join(&pg_lua_request.pool, folder, name);
}

pg_policy_files pg_files_all(void)
{
    return files;
}

const char *pg_files_locate(const char *message)
{
    PG_EACH (file, files)
        if (pg_after(pg_after(message, file->name), ":"))
            return pg_files_path(message);
    return NULL;
}

/* NULL if it is too late to ask. The result lasts until the next call. */
static struct pg_policy_file *fetch(const char *name)
{
    PG_EACH (file, files)
        if (pg_equal(file->name, name))
            return file;
    if (pg_lua_request.hook != PG_LOADING)
        return NULL;
    pg_pairs reply = pg_lua_request_ask("file", name);
    const char *text = pg_pairs_get(reply, "text");
    PG_PUSH(&lasting, &files,
            (struct pg_policy_file){.name = pg_copy(&lasting, name),
                                    .text = text ? pg_copy(&lasting, pg_skip_bom(text)) : NULL,
                                    .error = pg_copy(&lasting, pg_pairs_get(reply, "error"))});
    return &files.items[files.count - 1];
}

static const char *text_of(lua_State *lua, const char *name, bool is_lua)
{
    struct pg_policy_file *file = fetch(name);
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
    for (size_t i = 0; i < files.count; i++) {
        if (!files.items[i].is_lua)
            continue;
        pg_files_compile(lua, files.items[i].name);
        lua_pop(lua, 1);
        pg_lexemes lexemes = pg_lex(&pg_lua_request.pool, files.items[i].text);
        PG_EACH (lexeme, lexemes) {
            const char *module = pg_lex_literal_call(lexeme, NULL, "require");
            const char *data = pg_lex_data_file(lexeme);
            struct pg_policy_file *file = NULL;
            if (module || data)
                file = fetch(module ? pg_files_module_name(module) : data);
            if (file && module && file->text)
                file->is_lua = true;
        }
    }
}

int pg_files_require(lua_State *lua)
{
    static char in_progress;
    const char *module = pg_lua_request_string(lua, 1);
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
    lua_pushstring(lua, text_of(lua, pg_lua_request_string(lua, 1), false));
    return 1;
}

int pg_files_lines(lua_State *lua)
{
    const char *text = text_of(lua, pg_lua_request_string(lua, 1), false);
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
