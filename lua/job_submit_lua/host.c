/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/job_submit_lua/host.h"

#include <stdlib.h>

#include "lua/job_submit_lua/binding.h"
#include "lua/job_submit_lua/faults.h"
#include "lua/job_submit_lua/link.h"
#include "lua/job_submit_lua/symbols.h"
#include "store/fileset.h"

static const struct pg_job_submit_lua_api *const lua = &pg_job_submit_lua_binding.lua;
static struct pg_pool *const order_pool = &pg_job_submit_lua_link.pool;

static const char *text_at(pg_job_submit_lua_state *state, int index)
{
    return lua->gettop(state) >= index ? lua->tolstring(state, index, NULL) : NULL;
}

/* Pushes a list of keys and a list of their values, with false for NULL. */
static int push_pairs(pg_job_submit_lua_state *state, pg_pairs pairs)
{
    lua->createtable(state, (int)pairs.count, 0);
    lua->createtable(state, (int)pairs.count, 0);
    for (size_t i = 0; i < pairs.count; i++) {
        lua->pushnumber(state, (double)i + 1);
        lua->pushstring(state, pairs.items[i].key);
        lua->rawset(state, -4);
        lua->pushnumber(state, (double)i + 1);
        if (pairs.items[i].value)
            lua->pushstring(state, pairs.items[i].value);
        else
            lua->pushboolean(state, false);
        lua->rawset(state, -3);
    }
    return 2;
}

/* host.order(): the keys and the values of the order in hand. */
static int order(pg_job_submit_lua_state *state)
{
    return push_pairs(state, pg_job_submit_lua_link.order);
}

/* host.put(key, value): adds to the next message. */
static int put(pg_job_submit_lua_state *state)
{
    pg_job_submit_lua_link_put(text_at(state, 1), text_at(state, 2));
    return 0;
}

/* host.fingerprint(path) */
static int fingerprint(pg_job_submit_lua_state *state)
{
    lua->pushstring(state, pg_fileset_fingerprint(order_pool, text_at(state, 1)));
    return 1;
}

static void push_scalar(pg_job_submit_lua_state *state, const char *value)
{
    if (*value == PG_JOB_SUBMIT_LUA_TYPE_TEXT)
        lua->pushstring(state, value + 1);
    else if (*value == PG_JOB_SUBMIT_LUA_TYPE_BOOLEAN)
        lua->pushboolean(state, value[1] == '1');
    else /* not strtod, which would follow the script's locale */
        lua->pushnumber(state, value[1] == '-' ? (double)strtoll(value + 1, NULL, 10)
                                               : (double)strtoull(value + 1, NULL, 10));
}

/* host.jobs(field, job): a table from ids to values, and whether it lacks some that have one. */
static int jobs(pg_job_submit_lua_state *state)
{
    static struct pg_pool pool;
    pg_pool_clear(&pool);
    pg_pairs question = {0};
    pg_pairs_add(&pool, &question, PG_JOB_SUBMIT_LUA_FIELD, text_at(state, 1));
    pg_pairs_add(&pool, &question, PG_JOB_SUBMIT_LUA_JOB, text_at(state, 2));
    pg_pairs answer = pg_job_submit_lua_link_ask(&pool, PG_JOB_SUBMIT_LUA_ASK_JOBS, question);

    bool is_partial = false;
    lua->createtable(state, 0, (int)answer.count);
    for (size_t i = 0; i < answer.count; i++) {
        const struct pg_pair *pair = &answer.items[i];
        if (*pair->key == '@') {
            is_partial = true;
            continue;
        }
        lua->pushstring(state, pair->key);
        if (*pair->value == PG_JOB_SUBMIT_LUA_TYPE_TABLE)
            lua->createtable(state, 0, 0);
        else
            push_scalar(state, pair->value);
        for (; i + 1 < answer.count && *answer.items[i + 1].key == '['; i++) {
            lua->pushnumber(state, (double)strtol(answer.items[i + 1].key + 1, NULL, 10));
            push_scalar(state, answer.items[i + 1].value);
            lua->rawset(state, -3);
        }
        lua->rawset(state, -3);
    }
    lua->pushboolean(state, is_partial);
    return 2;
}

/* host.reservations(name_at): copies of the controller's records by name, for this order. */
static int reservations(pg_job_submit_lua_state *state)
{
    pg_pairs answer =
        pg_job_submit_lua_link_ask(order_pool, PG_JOB_SUBMIT_LUA_ASK_RESERVATIONS, (pg_pairs){0});
    if (pg_pairs_get(answer, PG_JOB_SUBMIT_LUA_PARTIAL))
        pg_job_submit_lua_faults_report(PG_JOB_SUBMIT_LUA_CRASH,
                                        "the reservations have an unknown layout");
    pg_job_submit_lua_records records =
        pg_job_submit_lua_records_decode(order_pool, &pg_job_submit_lua_binding.layout.reservation,
                                         pg_pairs_get(answer, PG_JOB_SUBMIT_LUA_RECORDS));
    size_t name_at = (size_t)pg_job_submit_lua_api_number(lua, state, 1);
    lua->createtable(state, 0, (int)records.count);
    PG_EACH (record, records) {
        lua->pushstring(state, pg_job_submit_lua_records_pointer(*record, name_at));
        lua->pushlightuserdata(state, *record);
        lua->rawset(state, -3);
    }
    return 1;
}

/* host.compared_fields(): see pg_job_submit_lua_symbols_take_fields. */
static int compared_fields(pg_job_submit_lua_state *state)
{
    pg_strings fields = pg_job_submit_lua_symbols_take_fields();
    lua->createtable(state, 0, (int)fields.count);
    PG_EACH (field, fields) {
        lua->pushstring(state, *field);
        lua->pushboolean(state, true);
        lua->rawset(state, -3);
    }
    return 1;
}

/* host.call(key, value, ...): gives Slurm's plugin that order, and returns as host.order does. */
static int call(pg_job_submit_lua_state *state)
{
    pg_pairs given = {0};
    pg_pairs reply = {0};
    for (int i = 1; i < lua->gettop(state); i += 2)
        pg_pairs_add(order_pool, &given, pg_copy(order_pool, text_at(state, i)),
                     pg_copy(order_pool, text_at(state, i + 1)));
    lua->settop(state, 0);
    return pg_job_submit_lua_binding_call(order_pool, given, &reply) ? push_pairs(state, reply) : 0;
}

int pg_job_submit_lua_host_open(pg_job_submit_lua_state *state)
{
    static const unsigned char wrapper[] = {
#include "lua/job_submit_lua/wrapper.inc"
    };
    static const unsigned char offline[] = {
#include "lua/job_submit_lua/offline.inc"
    };
    static const struct pg_pair texts[] = {
        {"wrapper", (const char *)wrapper},
        {"offline", (const char *)offline},
        {"no_such_field", PG_JOB_SUBMIT_LUA_NO_SUCH_FIELD},
    };
    static const struct {
        const char *name;
        pg_job_submit_lua_function *function;
    } functions[] = {
        {"order", order},
        {"put", put},
        {"fingerprint", fingerprint},
        {"jobs", jobs},
        {"reservations", reservations},
        {"compared_fields", compared_fields},
        {"call", call},
    };
    pg_job_submit_lua_binding.state = state;
    lua->createtable(state, 0, 0);
    for (size_t i = 0; i < PG_COUNT(texts); i++) {
        lua->pushstring(state, texts[i].key);
        lua->pushstring(state, texts[i].value);
        lua->rawset(state, -3);
    }
    for (size_t i = 0; i < PG_COUNT(functions); i++) {
        lua->pushstring(state, functions[i].name);
        lua->pushcclosure(state, functions[i].function, 0);
        lua->rawset(state, -3);
    }
    lua->pushstring(state, "decoy");
    lua->pushlightuserdata(state, pg_job_submit_lua_binding_decoy());
    lua->rawset(state, -3);
    return 1;
}
