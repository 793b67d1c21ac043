/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/task.h"

#include <string.h>
#include <unistd.h>

#include "core/message.h"
#include "lua/limits.h"
#include "os/worker.h"

struct pg_task pg_task;

static pg_pairs receive(void)
{
    pg_pairs message;
    struct pg_error error;
    if (!pg_channel_receive(&pg_task.pool, PG_WORKER_CHANNEL, &message, PG_NEVER, &error))
        _exit(0);
    return message;
}

static void transmit(pg_pairs message)
{
    struct pg_error error;
    if (!pg_channel_send(&pg_task.pool, PG_WORKER_CHANNEL, message, PG_NEVER, &error))
        _exit(0);
}

void pg_task_begin(void)
{
    pg_pool_clear(&pg_task.pool);
    pg_task = (struct pg_task){.hook = PG_LOADING};
    pg_task.question = receive();
    pg_task.now = pg_pairs_get_number(pg_task.question, "now", time(NULL));
    const char *name = pg_pairs_get(pg_task.question, "hook");
    for (enum pg_hook hook = 0; hook < PG_HOOK_COUNT; hook++)
        if (pg_equal(name, pg_hook_names[hook]))
            pg_task.hook = hook;
}

void pg_task_end(const char *verdict, const char *text)
{
    pg_pairs_add(&pg_task.pool, &pg_task.answer, "verdict", verdict);
    if (text)
        pg_pairs_add(&pg_task.pool, &pg_task.answer, "text", text);
    if (!pg_equal(verdict, "error"))
        pg_message_nest(&pg_task.pool, &pg_task.answer, "edit.", pg_task.edits);
    transmit(pg_task.answer);
}

pg_pairs pg_task_ask(const char *key, const char *value)
{
    transmit((pg_pairs){.items = &(struct pg_pair){key, value}, .count = 1});
    return receive();
}

struct pg_pair *pg_task_find(pg_pairs pairs, const char *key)
{
    PG_EACH (pair, pairs)
        if (strcmp(pair->key, key) == 0)
            return pair;
    return NULL;
}

static const char *fetch(const char *key)
{
    const struct pg_pair *known = pg_task_find(pg_task.question, key);
    if (known)
        return known->value;
    pg_pairs reply = pg_task_ask("want", key);
    PG_EACH (pair, reply)
        PG_PUSH(&pg_task.pool, &pg_task.question, *pair);
    return pg_pairs_get(reply, key);
}

const char *pg_task_fact(const char *key)
{
    const struct pg_pair *edit = pg_task_find(pg_task.edits, key);
    return edit ? edit->value : fetch(key);
}

pg_strings pg_task_list(const char *key)
{
    fetch(key);
    return pg_pairs_get_all(&pg_task.pool, pg_task.question, key);
}

bool pg_task_say(const char *key, const char *value)
{
    size_t said = 0;
    PG_EACH (pair, pg_task.answer)
        said += pg_equal(pair->key, key);
    if (said < PG_POLICY_MAX_LINES)
        pg_pairs_add(&pg_task.pool, &pg_task.answer, key, pg_copy(&pg_task.pool, value));
    return said < PG_POLICY_MAX_LINES;
}

const char *pg_task_string(lua_State *lua, int index)
{
    size_t length;
    luaL_checktype(lua, index, LUA_TSTRING);
    const char *string = lua_tolstring(lua, index, &length);
    if (strlen(string) != length)
        luaL_error(lua, "a string with a NUL byte cannot be given to Slurm");
    pg_limits_check_pool();
    return pg_copy_bytes(&pg_task.pool, string, length);
}

void pg_task_only_in(lua_State *lua, enum pg_hook hook, const char *function)
{
    if (pg_task.hook != hook)
        luaL_error(lua, "%s works only in %s", function, pg_hook_names[hook]);
}
