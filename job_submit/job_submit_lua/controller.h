/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a site's script may see of slurmctld, read with Slurm's own code under a hook's locks. */
#ifndef PG_JOB_SUBMIT_JOB_SUBMIT_LUA_CONTROLLER_H
#define PG_JOB_SUBMIT_JOB_SUBMIT_LUA_CONTROLLER_H

#include "job_submit_lua/library.h"
#include "job_submit_lua/records.h"
#include "os/clock.h"

/* Starts as {0}. Once it is bound, one hook uses it at a time. */
struct pg_job_submit_lua_controller {
    struct pg_job_submit_lua_daemon daemon;
    struct pg_job_submit_lua_api lua;
    pg_job_submit_lua_state *state; /* only for reading jobs: no script runs in it */
};

/* Finds all that it needs in the daemon and in Slurm's plugin. */
bool pg_job_submit_lua_controller_bind(struct pg_pool *pool,
                                       struct pg_job_submit_lua_controller *controller,
                                       const struct pg_job_submit_lua_library *library,
                                       struct pg_error *error);
void pg_job_submit_lua_controller_clear(struct pg_job_submit_lua_controller *controller);

/* Makes a snapshot of the partitions, and PG_JOB_SUBMIT_LUA_ACCESS. False if the layout does not
 * fit. */
bool pg_job_submit_lua_controller_partitions(const struct pg_job_submit_lua_controller *controller,
                                             const struct pg_job_submit_lua_layout *layout,
                                             uint32_t owner, struct pg_text *snapshot,
                                             struct pg_text *access);

uint32_t pg_job_submit_lua_controller_owner(const struct pg_job_submit_lua_controller *controller,
                                            const void *job);

typedef PG_LIST(void *) pg_job_submit_lua_items;

/* The context of the next function. */
struct pg_job_submit_lua_questions {
    const struct pg_job_submit_lua_controller *controller;
    const struct pg_job_submit_lua_layout
        *layout; /* NULL outside a hook: jobs and reservations look absent */
    const void *updated_job;
    struct pg_pool *pool; /* the hook's */
    /* The queue, once it has been listed: each job's record, and its id. */
    pg_job_submit_lua_items jobs;
    const char **ids;
};

/* A pg_job_submit_lua_listener's `answer`. */
void pg_job_submit_lua_controller_answer(struct pg_pool *pool, void *questions, pg_pairs question,
                                         pg_pairs *answer, pg_deadline deadline);

#endif
