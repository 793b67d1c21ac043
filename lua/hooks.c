/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/hooks.h"

#include "lua/api/arguments.h"
#include "lua/api/job.h"
#include "lua/api/sandbox.h"
#include "lua/limits.h"

/* Why the call that is ending refuses, or NULL. */
static const char *refusal;

/* Raw, since a policy may make reading an absent global an error. */
static int push_hook(lua_State *lua, enum pg_hook hook)
{
    lua_pushglobaltable(lua);
    lua_pushstring(lua, pg_hook_names[hook]);
    int type = lua_rawget(lua, -2);
    lua_remove(lua, -2);
    return type;
}

void pg_hooks_announce(lua_State *lua)
{
    for (enum pg_hook hook = 0; hook < PG_HOOK_COUNT; hook++) {
        int type = push_hook(lua, hook);
        if (type == LUA_TFUNCTION)
            pg_lua_request_add_answer(PG_WIRE_DEFINES, pg_hook_names[hook]);
        else if (type != LUA_TNIL)
            luaL_error(lua, "%s is a %s, not a function", pg_hook_names[hook],
                       lua_typename(lua, type));
        lua_pop(lua, 1);
    }
}

static void set_text(lua_State *lua, const char *key, const char *text)
{
    lua_pushstring(lua, text);
    lua_setfield(lua, -2, key);
}

static void push_findings(lua_State *lua)
{
    pg_findings findings = pg_findings_decode(&pg_lua_request.pool, pg_lua_request.question);
    lua_newtable(lua);
    lua_newtable(lua);
    PG_EACH (finding, findings) {
        lua_newtable(lua);
        set_text(lua, "reason", finding->reason->name);
        set_text(lua, "severity", pg_severity_name(finding->severity));
        set_text(lua, "message", finding->message);
        set_text(lua, "detail", finding->detail);
        set_text(lua, "remedy", finding->remedy);
        lua_pushvalue(lua, -1);
        lua_rawseti(lua, -4, finding - findings.items + 1);
        lua_pushinteger(lua, finding - findings.items);
        lua_rawset(lua, -3);
    }
    lua_setfield(lua, LUA_REGISTRYINDEX, "findings");
}

/* The hook, at index 1, is no longer on the call stack, so the error names its first line. */
static void reject_result(lua_State *lua, const char *expected)
{
    lua_Debug hook;
    lua_pushvalue(lua, 1);
    lua_getinfo(lua, ">S", &hook);
    luaL_error(lua, "%s:%d: %s returned a %s; it may return %s", hook.source + 1, hook.linedefined,
               pg_hook_names[pg_lua_request.hook],
               pg_sandbox_refusal(lua, 2) ? "refusal" : luaL_typename(lua, 2), expected);
}

static void take_profile(lua_State *lua)
{
    if (lua_type(lua, 2) == LUA_TSTRING)
        pg_lua_request_add_answer(PG_WIRE_PROFILE, pg_lua_string_argument(lua, 2));
    else if (lua_toboolean(lua, 2))
        reject_result(lua, "a profile's name or nil");
}

static const char *refusal_by_code(lua_Integer code)
{
    const char *name = pg_sandbox_error_name(code);
    pg_pairs_add_number(&pg_lua_request.pool, &pg_lua_request.answer, PG_WIRE_CODE, code);
    return name ? pg_format(&pg_lua_request.pool, "the policy returned slurm.%s", name)
                : pg_format(&pg_lua_request.pool, "the policy returned %lld", code);
}

static void take_verdict(lua_State *lua)
{
    refusal = pg_copy(&pg_lua_request.pool, pg_sandbox_refusal(lua, 2));
    if (lua_isinteger(lua, 2) && lua_tointeger(lua, 2) != 0)
        refusal = refusal_by_code(lua_tointeger(lua, 2));
    else if (!refusal && !lua_isnil(lua, 2) && !lua_isinteger(lua, 2))
        reject_result(lua, "nothing, pilot.refuse(...) or one of slurm's codes");
}

static int call_hook(lua_State *lua)
{
    if (push_hook(lua, pg_lua_request.hook) == LUA_TNIL)
        return 0;
    lua_pushvalue(lua, 1);
    pg_lua_job_push(lua);
    if (pg_lua_request.hook == PG_HOOK_LAUNCH) {
        lua_newtable(lua);
        set_text(lua, "name", pg_pairs_get(pg_lua_request.question, PG_WIRE_NODE));
        push_findings(lua);
    }
    lua_call(lua, lua_gettop(lua) - 2, 1);
    if (pg_lua_request.hook == PG_HOOK_CLASSIFY)
        take_profile(lua);
    else
        take_verdict(lua);
    return 0;
}

void pg_hooks_serve(lua_State *lua)
{
    refusal = NULL;
    if (pg_limits_run(lua, call_hook))
        pg_lua_request_end(refusal ? PG_WIRE_REFUSE : PG_WIRE_ACCEPT, refusal);
}
