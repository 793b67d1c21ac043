/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/request.h"

#include <unistd.h>

#include "base/pairs_codec.h"
#include "os/worker.h"

struct pg_lua_request pg_lua_request;

static pg_pairs receive(void)
{
    pg_pairs message;
    struct pg_error error;
    if (!pg_channel_receive(&pg_lua_request.pool, PG_WORKER_CHANNEL, &message, PG_NEVER, &error))
        _exit(0);
    return message;
}

static void transmit(pg_pairs message)
{
    struct pg_error error;
    if (!pg_channel_send(&pg_lua_request.pool, PG_WORKER_CHANNEL, message, PG_NEVER, &error))
        _exit(0);
}

void pg_lua_request_begin(void)
{
    pg_pool_clear(&pg_lua_request.pool);
    pg_lua_request = (struct pg_lua_request){.hook = PG_LOADING};
    pg_lua_request.question = receive();
    pg_lua_request.now = pg_pairs_get_number(pg_lua_request.question, PG_WIRE_NOW, time(NULL));
    const char *name = pg_pairs_get(pg_lua_request.question, PG_WIRE_HOOK);
    for (enum pg_hook hook = 0; hook < PG_HOOK_COUNT; hook++)
        if (pg_equal(name, pg_hook_names[hook]))
            pg_lua_request.hook = hook;
}

void pg_lua_request_end(const char *verdict, const char *text)
{
    pg_pairs_add(&pg_lua_request.pool, &pg_lua_request.answer, PG_WIRE_VERDICT, verdict);
    if (text)
        pg_pairs_add(&pg_lua_request.pool, &pg_lua_request.answer, PG_WIRE_TEXT, text);
    if (!pg_equal(verdict, PG_WIRE_ERROR))
        pg_pairs_nest(&pg_lua_request.pool, &pg_lua_request.answer, PG_WIRE_EDIT_PREFIX,
                      pg_lua_request.edits);
    transmit(pg_lua_request.answer);
}

pg_pairs pg_lua_request_ask(const char *key, const char *value)
{
    transmit((pg_pairs){.items = &(struct pg_pair){key, value}, .count = 1});
    return receive();
}

static const char *fetch(const char *key)
{
    const struct pg_pair *known = pg_pairs_find(pg_lua_request.question, key);
    if (known)
        return known->value;
    pg_pairs reply = pg_lua_request_ask(PG_WIRE_WANT, key);
    PG_EACH (pair, reply)
        PG_PUSH(&pg_lua_request.pool, &pg_lua_request.question, *pair);
    return pg_pairs_get(reply, key);
}

const char *pg_lua_request_fact(const char *key)
{
    const struct pg_pair *edit = pg_pairs_find(pg_lua_request.edits, key);
    return edit ? edit->value : fetch(key);
}

pg_strings pg_lua_request_list(const char *key)
{
    fetch(key);
    return pg_pairs_get_all(&pg_lua_request.pool, pg_lua_request.question, key);
}

bool pg_lua_request_add_answer(const char *key, const char *value)
{
    size_t count = 0;
    PG_EACH (pair, pg_lua_request.answer)
        count += pg_equal(pair->key, key);
    if (count < PG_POLICY_MAX_LINES)
        pg_pairs_add(&pg_lua_request.pool, &pg_lua_request.answer, key,
                     pg_copy(&pg_lua_request.pool, value));
    return count < PG_POLICY_MAX_LINES;
}
