/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The policy, its modules and its data. The supervisor reads them and hands over their text, and
 * only while the policy loads: a hook runs under the controller's locks.
 */
#ifndef PG_LUA_API_FILES_H
#define PG_LUA_API_FILES_H

#include "lua/request.h"

struct pg_policy_file {
    const char *name;         /* below the policy's folder */
    const char *text, *error; /* one of them is NULL */
    bool is_lua;
};
typedef PG_LIST(struct pg_policy_file) pg_policy_files;

void pg_files_init(const char *policy_path);

/* The name of the policy itself, and the path of any name. */
const char *pg_files_main(void);
const char *pg_files_path(const char *name);

/* Those asked for so far. */
pg_policy_files pg_files_all(void);

/* A message that starts with "NAME:", with the whole path instead; NULL for any other. */
const char *pg_files_locate(const char *message);

/* Pushes a file as a function, or raises an error. */
void pg_files_compile(lua_State *lua, const char *name);

/*
 * Asks for the files that the Lua files name in so many words, since a hook may want them. Raises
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
