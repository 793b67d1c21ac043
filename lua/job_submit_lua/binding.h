/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's job_submit/lua, running in this process with lua/job_submit_lua/wrapper.lua as its
 * script. */
#ifndef PG_LUA_JOB_SUBMIT_LUA_BINDING_H
#define PG_LUA_JOB_SUBMIT_LUA_BINDING_H

#include "job_submit_lua/library.h"
#include "job_submit_lua/records.h"
#include "job_submit_lua/request.h"

struct pg_job_submit_lua_binding {
    struct pg_job_submit_lua_library library;
    struct pg_job_submit_lua_api lua;
    pg_job_submit_lua_state *state;
    struct pg_job_submit_lua_layout layout;
    size_t partition_name_at;

    /* From libslurmfull. */
    struct pg_job_submit_lua_allocator allocator;
    slurm_conf_t *conf;
    void (*init_request)(job_desc_msg_t *request);
    void *(*list_create)(void (*destroy)(void *item));
    void (*list_append)(void *list, void *item);
    void (*list_destroy)(void *list);
};
extern struct pg_job_submit_lua_binding pg_job_submit_lua_binding;

/* Carries out PG_JOB_SUBMIT_LUA_START, up to the probes. */
bool pg_job_submit_lua_binding_open(struct pg_pool *pool, pg_pairs order, struct pg_error *error);
void pg_job_submit_lua_binding_close(void);

/* Runs one of the wrapper's tasks, and returns its Lua error or NULL. `argument` may be NULL. */
const char *pg_job_submit_lua_binding_task(const char *task, const char *argument);

/* A record in which each word points to its own offset, as text. */
void *pg_job_submit_lua_binding_decoy(void);

/* A job's record for Slurm's plugin, which reads nothing of it but the user, wherever that is. */
void *pg_job_submit_lua_binding_job(uint32_t owner);

/* The partitions of the next calls. They must last until others are set. */
void pg_job_submit_lua_binding_set_partitions(pg_job_submit_lua_records records);

/*
 * Carries out PG_JOB_SUBMIT_LUA_SUBMIT or PG_JOB_SUBMIT_LUA_MODIFY, and adds the result and the
 * edits to `reply`, which is good until the next call. False if the order is malformed.
 */
bool pg_job_submit_lua_binding_call(struct pg_pool *pool, pg_pairs order, pg_pairs *reply);

#endif
