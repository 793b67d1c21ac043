/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The request that the worker is serving: loading the policy, or one call of a hook. */
#ifndef PG_LUA_REQUEST_H
#define PG_LUA_REQUEST_H

#include <lauxlib.h>

#include "base/text.h"
#include "os/clock.h"
#include "policy/protocol.h"

#define PG_LOADING PG_HOOK_COUNT

struct pg_lua_request {
    struct pg_pool pool; /* cleared after each request */
    enum pg_hook hook;   /* or PG_LOADING */
    time_t now;
    pg_pairs question; /* with the facts that were asked for since */
    pg_pairs answer;   /* but for the edits and the verdict */
    pg_pairs edits;
};

/* A worker has one policy and one thread, and its signal handler needs to find them. */
extern struct pg_lua_request pg_lua_request;

/* Waits for the next request. This and the next two exit if the caller has closed the channel. */
void pg_lua_request_begin(void);

/* Sends the answer. `verdict` is a value of PG_WIRE_VERDICT. */
void pg_lua_request_end(const char *verdict, const char *text);

/* Sends one pair, and returns the reply. */
pg_pairs pg_lua_request_ask(const char *key, const char *value);

/* A fact about the job, as the policy's edits have left it. Asks for it if need be. */
const char *pg_lua_request_fact(const char *key);
pg_strings pg_lua_request_list(const char *key);

/* Adds to the answer. False if that has PG_POLICY_MAX_LINES of this key already. */
bool pg_lua_request_add_answer(const char *key, const char *value);

#endif
