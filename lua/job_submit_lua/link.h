/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The worker's end of its channel: the order in hand, and what is to be said about it. */
#ifndef PG_LUA_JOB_SUBMIT_LUA_LINK_H
#define PG_LUA_JOB_SUBMIT_LUA_LINK_H

#include "base/text.h"
#include "job_submit_lua/protocol.h"

struct pg_job_submit_lua_link {
    struct pg_pool pool; /* lasts for one order */
    pg_pairs order;
    int log_level;
    int channel;
    bool has_asked; /* set by each question */
    volatile sig_atomic_t is_sending;
};
extern struct pg_job_submit_lua_link pg_job_submit_lua_link;

/* Moves the channel to where the script's children do not inherit it. */
void pg_job_submit_lua_link_open(void);

/* In a copy of the worker: takes this channel in place of the original's. */
void pg_job_submit_lua_link_adopt(int channel);

/* Is this the worker itself, and no fork that the script has made? */
bool pg_job_submit_lua_link_is_ours(void);

/* Waits for the next order. False if the other end has gone. */
bool pg_job_submit_lua_link_next(void);

/* Adds a copy of a pair to the next message; and takes all such pairs back, unsent. */
void pg_job_submit_lua_link_put(const char *key, const char *value);
pg_pairs pg_job_submit_lua_link_take(struct pg_pool *pool);

/* Lines go with the next message, or by themselves once there are many. */
void pg_job_submit_lua_link_log(int level, const char *line);

/* Sends what was put, with `more` after it. False if the other end has gone. */
bool pg_job_submit_lua_link_send(struct pg_pool *pool, pg_pairs more);

/* Sends a question, and returns its answer in `pool`. */
pg_pairs pg_job_submit_lua_link_ask(struct pg_pool *pool, const char *subject, pg_pairs question);

#endif
