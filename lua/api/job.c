/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/api/job.h"

#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "base/pairs_codec.h"
#include "lua/api/arguments.h"
#include "lua/limits.h"
#include "slurm/compat.h"

/* In the registry: the job's whole environment, once a call has gone through it. */
#define WHOLE_ENVIRONMENT "environment"

/* Slurm's 64 bits are kept as they are, so the largest values are negative in Lua. */
static uint64_t number_of(const char *name)
{
    const char *digits = pg_lua_request_fact(name);
    return digits ? strtoull(digits, NULL, 10) : 0;
}

static void push_field(lua_State *lua, const struct pg_field *field)
{
    if (field->bits)
        lua_pushinteger(lua, (lua_Integer)number_of(field->name));
    else
        lua_pushstring(lua, pg_lua_request_fact(field->name));
}

static const char *number_value(lua_State *lua, const char *name, const struct pg_field *field,
                                int index)
{
    struct pg_job job;
    if (lua_isnil(lua, index)) {
        pg_job_set(&job, field, NULL);
        return pg_job_get(&pg_lua_request.pool, &job, field);
    }
    if (lua_type(lua, index) != LUA_TNUMBER)
        luaL_error(lua, "job.%s takes a number, not a %s", name, luaL_typename(lua, index));
    int whole;
    uint64_t number = (uint64_t)lua_tointegerx(lua, index, &whole);
    const char *digits = pg_format(&pg_lua_request.pool, "%" PRIu64, number);
    if (!whole || !pg_job_set(&job, field, digits))
        luaL_error(lua, "job.%s takes a whole number from 0 to %I, not %s", name,
                   (lua_Integer)(field->bits < 63 ? (1LL << field->bits) - 1 : LUA_MAXINTEGER),
                   lua_tostring(lua, index));
    return digits;
}

static const char *text_value(lua_State *lua, const char *name, int index)
{
    if (lua_isnil(lua, index))
        return NULL;
    if (lua_type(lua, index) != LUA_TSTRING)
        luaL_error(lua, "job.%s takes a string, not a %s", name, luaL_typename(lua, index));
    return pg_lua_string_argument(lua, index);
}

static void push_gres(lua_State *lua, const char *name)
{
    (void)name;
    lua_pushstring(lua, pg_lua_request_fact("tres_per_node"));
}

static struct pg_pair edit_gres(lua_State *lua, const char *name, int index)
{
    pg_strings items = pg_split(&pg_lua_request.pool, text_value(lua, name, index), ',');
    PG_EACH (item, items)
        if (!pg_after(*item, "gres:") && !pg_after(*item, "gres/"))
            *item = pg_format(&pg_lua_request.pool, PG_GRES_PREFIX "%s", *item);
    return (struct pg_pair){"tres_per_node",
                            items.count ? pg_join(&pg_lua_request.pool, items, ",") : NULL};
}

static uint64_t memory_flag(const char *name)
{
    return pg_equal(name, "min_mem_per_cpu") ? PG_MEM_PER_CPU : 0;
}

static void push_memory(lua_State *lua, const char *name)
{
    uint64_t memory = number_of("pn_min_memory");
    if (memory != PG_NO_VAL64 && (memory & PG_MEM_PER_CPU) == memory_flag(name))
        lua_pushinteger(lua, (lua_Integer)(memory & ~PG_MEM_PER_CPU));
    else
        lua_pushnil(lua);
}

static struct pg_pair edit_memory(lua_State *lua, const char *name, int index)
{
    const struct pg_field *field = pg_field_named("pn_min_memory");
    uint64_t memory = strtoull(number_value(lua, name, field, index), NULL, 10);
    if (memory != PG_NO_VAL64 && memory & PG_MEM_PER_CPU)
        luaL_error(lua, "job.%s cannot be negative", name);
    return (struct pg_pair){
        field->name, pg_format(&pg_lua_request.pool, "%" PRIu64, memory | memory_flag(name))};
}

static void push_argc(lua_State *lua, const char *name)
{
    (void)name;
    lua_pushinteger(lua, (lua_Integer)pg_lua_request_list(PG_WIRE_ARGV).count);
}

/* Indexed from 0, and nil if empty, as in job_submit/lua. */
static void push_list(lua_State *lua, const char *name)
{
    pg_limits_check_pool();
    pg_strings items = pg_lua_request_list(name);
    if (items.count)
        lua_newtable(lua);
    else
        lua_pushnil(lua);
    for (size_t i = 0; i < items.count; i++) {
        lua_pushstring(lua, items.items[i]);
        lua_rawseti(lua, -2, (lua_Integer)i);
    }
}

static void push_text(lua_State *lua, const char *name)
{
    lua_pushstring(lua, pg_pairs_get(pg_lua_request.question, name));
}

static void push_number(lua_State *lua, const char *name)
{
    const char *digits = pg_pairs_get(pg_lua_request.question, name);
    if (!digits || !lua_stringtonumber(lua, digits))
        lua_pushnil(lua);
}

/* The pairs whose keys start with the name and a dot. Returns how many there are. */
static size_t push_nested(lua_State *lua, const char *name)
{
    size_t count = 0;
    lua_newtable(lua);
    PG_EACH (pair, pg_lua_request.question) {
        const char *key = pg_after(pg_after(pair->key, name), ".");
        if (key) {
            lua_pushstring(lua, pair->value);
            lua_setfield(lua, -2, key);
            count++;
        }
    }
    return count;
}

static void push_captures(lua_State *lua, const char *name)
{
    push_nested(lua, name);
}

static void push_claims(lua_State *lua, const char *name)
{
    if (push_nested(lua, name) == 0) {
        lua_pushnil(lua);
        return;
    }
    push_number(lua, PG_WIRE_CLAIM_PREFIX "iat");
    lua_setfield(lua, -2, "iat");
    push_number(lua, PG_WIRE_CLAIM_PREFIX "exp");
    lua_setfield(lua, -2, "exp");
}

/* The name service may be slow, so its last answer is kept for a minute. */
static void push_user_name(lua_State *lua, const char *name)
{
    static uint64_t known_uid;
    static pg_deadline known_until;
    const char *given = pg_pairs_get(pg_lua_request.question, name);
    if (given) {
        lua_pushstring(lua, given);
        return;
    }
    uint64_t uid = number_of("user_id");
    if (uid != known_uid || pg_deadline_left_ms(known_until) == 0) {
        const struct passwd *entry = getpwuid((uid_t)uid);
        lua_pushstring(lua, entry ? entry->pw_name : NULL);
        lua_setfield(lua, LUA_REGISTRYINDEX, name);
        known_uid = uid;
        known_until = entry ? pg_deadline_in(PG_MINUTE) : 0;
    }
    lua_getfield(lua, LUA_REGISTRYINDEX, name);
}

static void push_environment(lua_State *lua, const char *name);

/* What `job` has beside the fields of fields.def. */
static const struct derived {
    const char *name;
    void (*push)(lua_State *lua, const char *name);
    struct pg_pair (*edit)(lua_State *lua, const char *name, int index);
} derived_fields[] = {
    {"argc", push_argc, NULL},
    {"argv", push_list, NULL},
    {"captures", push_captures, NULL},
    {"claims", push_claims, NULL},
    {"end_time", push_number, NULL},
    {"environment", push_environment, NULL},
    {"gres", push_gres, edit_gres},
    {"job_id", push_number, NULL},
    {"min_mem_per_cpu", push_memory, edit_memory},
    {"min_mem_per_node", push_memory, edit_memory},
    {"profile", push_text, NULL},
    {"spank_job_env", push_list, NULL},
    {"user_name", push_user_name, NULL},
};

static const struct derived *derived_named(const char *name)
{
    for (size_t i = 0; i < PG_COUNT(derived_fields); i++)
        if (strcmp(derived_fields[i].name, name) == 0)
            return &derived_fields[i];
    return NULL;
}

pg_strings pg_lua_job_names(void)
{
    pg_strings names = {0};
    for (size_t i = 0; i < pg_field_count; i++)
        PG_PUSH(&pg_lua_request.pool, &names, pg_fields[i].name);
    for (size_t i = 0; i < PG_COUNT(derived_fields); i++)
        PG_PUSH(&pg_lua_request.pool, &names, derived_fields[i].name);
    return names;
}

bool pg_lua_job_is_writable(const char *name)
{
    const struct pg_field *field = pg_field_named(name);
    const struct derived *derived = field ? NULL : derived_named(name);
    return field ? field->writable : derived && derived->edit;
}

static void reject_name(lua_State *lua, const char *name)
{
    pg_strings names = pg_lua_job_names();
    if (pg_strings_have(names, name))
        luaL_error(lua, "job.%s cannot be written", name);
    luaL_error(lua, "job.%s is no field%s", name, pg_suggest(&pg_lua_request.pool, name, names));
}

struct pg_pair pg_lua_job_edit(lua_State *lua, const char *name, int index)
{
    pg_limits_check_pool();
    const struct pg_field *field = pg_field_named(name);
    if (field && field->bits)
        return (struct pg_pair){field->name, number_value(lua, name, field, index)};
    if (field) {
        const char *text = text_value(lua, name, index);
        return (struct pg_pair){field->name, pg_empty(text) ? NULL : text};
    }
    const char *variable = pg_after(name, PG_EDIT_ENV);
    if (variable && (pg_empty(variable) || strchr(variable, '=')))
        luaL_error(lua, "\"%s\" is no name for a variable", variable);
    if (variable)
        return (struct pg_pair){name, text_value(lua, name, index)};

    const struct derived *derived = derived_named(name);
    if (derived && derived->edit)
        return derived->edit(lua, name, index);
    reject_name(lua, name);
    return (struct pg_pair){0};
}

static void note_edit(lua_State *lua, const char *name)
{
    if (pg_lua_request.hook != PG_HOOK_SUBMIT && pg_lua_request.hook != PG_HOOK_MODIFY)
        luaL_error(lua, "job.%s can be written only in pilot_submit and pilot_modify", name);
    struct pg_pair edit = pg_lua_job_edit(lua, name, 3);
    struct pg_pair *earlier = pg_pairs_find(pg_lua_request.edits, edit.key);
    if (earlier)
        *earlier = edit;
    else if (pg_lua_request.edits.count < PG_POLICY_MAX_EDITS)
        PG_PUSH(&pg_lua_request.pool, &pg_lua_request.edits, edit);
    else
        luaL_error(lua, "a policy may make at most %d edits", PG_POLICY_MAX_EDITS);
}

static int job_index(lua_State *lua)
{
    const char *name = lua_type(lua, 2) == LUA_TSTRING ? lua_tostring(lua, 2) : "";
    const struct pg_field *field = pg_field_named(name);
    const struct derived *derived = field ? NULL : derived_named(name);
    if (field)
        push_field(lua, field);
    else if (derived)
        derived->push(lua, derived->name);
    return field || derived;
}

static int job_newindex(lua_State *lua)
{
    const char *name = luaL_checkstring(lua, 2);
    if (!pg_lua_job_is_writable(name))
        reject_name(lua, name);
    note_edit(lua, name);
    return 0;
}

static const char *variable_key(lua_State *lua)
{
    return pg_format(&pg_lua_request.pool, PG_EDIT_ENV "%s", pg_lua_string_argument(lua, 2));
}

static int environment_index(lua_State *lua)
{
    if (lua_type(lua, 2) != LUA_TSTRING || strchr(lua_tostring(lua, 2), '='))
        return 0;
    const char *key = variable_key(lua);
    if (!pg_pairs_find(pg_lua_request.edits, key) &&
        lua_getfield(lua, LUA_REGISTRYINDEX, WHOLE_ENVIRONMENT) == LUA_TTABLE)
        lua_getfield(lua, -1, lua_tostring(lua, 2));
    else
        lua_pushstring(lua, pg_lua_request_fact(key));
    return 1;
}

static int environment_newindex(lua_State *lua)
{
    note_edit(lua, variable_key(lua));
    return 0;
}

static int next_variable(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    lua_settop(lua, 2);
    return lua_next(lua, 1) ? 2 : 0;
}

static int environment_pairs(lua_State *lua)
{
    pg_limits_check_pool();
    pg_strings variables = pg_lua_request_list(PG_WIRE_ENVIRONMENT);
    lua_pushcfunction(lua, next_variable);
    lua_newtable(lua);
    /* Backwards, since the first of two with one name is the one that counts. */
    for (size_t i = variables.count; i-- > 0;) {
        const char *variable = variables.items[i];
        size_t length = strcspn(variable, "=");
        lua_pushlstring(lua, variable, length);
        lua_pushstring(lua, variable[length] ? variable + length + 1 : NULL);
        lua_rawset(lua, -3);
    }
    pg_pairs edits = pg_pairs_nested(&pg_lua_request.pool, pg_lua_request.edits, PG_EDIT_ENV);
    PG_EACH (edit, edits) {
        lua_pushstring(lua, edit->value);
        lua_setfield(lua, -2, edit->key);
    }
    lua_pushvalue(lua, -1);
    lua_setfield(lua, LUA_REGISTRYINDEX, WHOLE_ENVIRONMENT);
    return 2;
}

static void push_proxy(lua_State *lua, const char *type, const luaL_Reg *methods)
{
    lua_newuserdatauv(lua, 0, 0);
    if (luaL_newmetatable(lua, type)) {
        luaL_setfuncs(lua, methods, 0);
        lua_pushboolean(lua, false);
        lua_setfield(lua, -2, "__metatable");
    }
    lua_setmetatable(lua, -2);
}

static void push_environment(lua_State *lua, const char *name)
{
    static const luaL_Reg methods[] = {{"__index", environment_index},
                                       {"__newindex", environment_newindex},
                                       {"__pairs", environment_pairs},
                                       {0}};
    (void)name;
    push_proxy(lua, "job.environment", methods);
}

void pg_lua_job_push(lua_State *lua)
{
    static const luaL_Reg methods[] = {{"__index", job_index}, {"__newindex", job_newindex}, {0}};
    lua_pushnil(lua);
    lua_setfield(lua, LUA_REGISTRYINDEX, WHOLE_ENVIRONMENT);
    push_proxy(lua, "job", methods);
}
