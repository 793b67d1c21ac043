/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The policy's files as Lua sees them: compiled, required, or read as data. */
#ifndef PG_LUA_API_FILES_H
#define PG_LUA_API_FILES_H

#include "lua/file_table.h"
#include "lua/request.h"

/* Pushes a file as a function, or raises an error. */
void pg_files_compile(lua_State *lua, const char *name);

/*
 * Asks for the files that the Lua files name in literal strings, since a hook may want them. Raises
 * an error if a module among them does not compile.
 */
void pg_files_fetch_named(lua_State *lua);

/* "a/b.lua" for "a.b". */
const char *pg_files_module_name(const char *module);

/* require, pilot.read and pilot.lines. */
int pg_files_require(lua_State *lua);
int pg_files_read(lua_State *lua);
int pg_files_lines(lua_State *lua);

#endif
