/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/tools/test_cases.h"

#include <string.h>

#include "lua/api/arguments.h"
#include "lua/api/files.h"
#include "lua/api/job.h"
#include "lua/limits.h"

/* Each takes the value on top of the stack. */
typedef void add_fn(lua_State *lua, const char *path);

static add_fn add_table;

static void add(const char *key, const char *value)
{
    pg_limits_check_pool();
    pg_pairs_add(&pg_lua_request.pool, &pg_lua_request.answer, key, value);
}

static void expect_type(lua_State *lua, const char *path, int type)
{
    if (lua_type(lua, -1) != type)
        luaL_error(lua, "%s takes a %s, not a %s", path, lua_typename(lua, type),
                   luaL_typename(lua, -1));
}

static void add_text(lua_State *lua, const char *path)
{
    expect_type(lua, path, LUA_TSTRING);
    add(path, pg_lua_string_argument(lua, -1));
}

static void add_number(lua_State *lua, const char *path)
{
    if (!lua_isinteger(lua, -1))
        luaL_error(lua, "%s takes a whole number", path);
    add(path, pg_format(&pg_lua_request.pool, "%lld", lua_tointeger(lua, -1)));
}

/* From 0 if that is there, as job.argv is. */
static void add_each(lua_State *lua, const char *path, add_fn *add_item)
{
    expect_type(lua, path, LUA_TTABLE);
    for (lua_Integer i = 0; lua_rawgeti(lua, -1, i) != LUA_TNIL || i == 0; i++) {
        if (!lua_isnil(lua, -1))
            add_item(lua, path);
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
}

static void add_list(lua_State *lua, const char *path)
{
    add_each(lua, path, add_text);
}

static void add_finding(lua_State *lua, const char *path)
{
    add(PG_WIRE_CASE_FINDING, NULL);
    if (lua_istable(lua, -1))
        add_table(lua, path);
    else
        add_text(lua, "findings.reason");
}

static void add_findings(lua_State *lua, const char *path)
{
    add_each(lua, path, add_finding);
}

/* Goes by the same rules as a policy's assignment, with false for nil. */
static void add_field(lua_State *lua, const char *path)
{
    const char *prefix = pg_after(path, "job.") ? "job." : "expect.edits.";
    if (lua_toboolean(lua, -1))
        lua_pushvalue(lua, -1);
    else
        lua_pushnil(lua);
    struct pg_pair edit = pg_lua_job_edit(lua, pg_after(path, prefix), -1);
    add(pg_format(&pg_lua_request.pool, "%s%s", prefix, edit.key), edit.value);
    lua_pop(lua, 1);
}

/* The first row that fits counts. One that ends in a dot fits every path below it. */
static const struct {
    const char *path;
    add_fn *add;
} shape[] = {
    {"hook", add_text},
    {"now", add_number},
    {"node", add_text},
    {"findings", add_findings},
    {"findings.reason", add_text},
    {"findings.severity", add_text},
    {"findings.message", add_text},
    {"job", add_table},
    {"job.argv", add_list},
    {"job.captures", add_table},
    {"job.captures.", add_text},
    {"job.claims", add_table},
    {"job.claims.exp", add_number},
    {"job.claims.iat", add_number},
    {"job.claims.", add_text},
    {"job.end_time", add_number},
    {"job.environment", add_table},
    {"job.job_id", add_number},
    {"job.profile", add_text},
    {"job.spank_job_env", add_list},
    {"job.user_name", add_text},
    {"job.", add_field},
    {"expect", add_table},
    {"expect.verdict", add_text},
    {"expect.text", add_text},
    {"expect.notice", add_text},
    {"expect.profile", add_text},
    {"expect.tokens", add_list},
    {"expect.binds", add_list},
    {"expect.addresses", add_list},
    {"expect.waived", add_list},
    {"expect.edits", add_table},
    {"expect.edits.environment", add_table},
    {"expect.edits.", add_field},
};

static void add_value(lua_State *lua, const char *path)
{
    pg_strings known = {0};
    for (size_t i = 0; i < PG_COUNT(shape); i++) {
        if (pg_ends_with(shape[i].path, ".") ? pg_after(path, shape[i].path) != NULL
                                             : pg_equal(path, shape[i].path)) {
            shape[i].add(lua, path);
            return;
        }
    }
    for (size_t i = 0; i < PG_COUNT(shape); i++)
        PG_PUSH(&pg_lua_request.pool, &known, shape[i].path);
    luaL_error(lua, "a case has no %s%s", path, pg_suggest(&pg_lua_request.pool, path, known));
}

static void add_table(lua_State *lua, const char *path)
{
    expect_type(lua, *path ? path : "test", LUA_TTABLE);
    luaL_checkstack(lua, LUA_MINSTACK, NULL);
    for (lua_pushnil(lua); lua_next(lua, -2); lua_pop(lua, 1)) {
        if (lua_type(lua, -2) != LUA_TSTRING || strchr(lua_tostring(lua, -2), '='))
            luaL_error(lua, "the keys of %s must be names", *path ? path : "a case");
        add_value(lua, pg_format(&pg_lua_request.pool, "%s%s%s", path, *path ? "." : "",
                                 lua_tostring(lua, -2)));
    }
}

int pg_test_cases_add(lua_State *lua)
{
    add(PG_WIRE_CASE, pg_lua_string_argument(lua, 1));
    luaL_where(lua, 1);
    add(PG_WIRE_CASE_PLACE, pg_file_table_path(pg_lua_string_argument(lua, -1)));
    lua_settop(lua, 2);
    add_table(lua, "");
    return 0;
}
