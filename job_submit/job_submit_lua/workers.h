/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starting the worker of a site's script, and replacing one that has failed. */
#ifndef PG_JOB_SUBMIT_JOB_SUBMIT_LUA_WORKERS_H
#define PG_JOB_SUBMIT_JOB_SUBMIT_LUA_WORKERS_H

#include "job_submit/job_submit_lua/state.h"

struct pg_job_submit_lua_load {
    struct pg_job_submit_lua_settings settings;
    pg_job_submit_lua_files given;   /* used in place of the disk */
    pg_job_submit_lua_files earlier; /* of the version before, whose modules must still compile */
    struct pg_job_submit_lua_version
        *learning; /* gets the files that are read from the disk; or NULL */
    bool is_quiet; /* what the script logs is left out */
};

/* Starts a worker in `*worker`, and loads the script. The caller ends it, also after a fault. */
struct pg_job_submit_lua_reply
pg_job_submit_lua_workers_load(struct pg_pool *scratch, struct pg_job_submit_lua_service *service,
                               const struct pg_job_submit_lua_load *load,
                               struct pg_job_submit_lua_worker **worker);

/* Both take a list, and leave it empty. See pg_job_submit_lua_client_kill and
 * pg_job_submit_lua_client_dismiss. */
void pg_job_submit_lua_workers_kill(struct pg_job_submit_lua_worker **workers);
void pg_job_submit_lua_workers_dismiss(struct pg_job_submit_lua_worker **workers);

/* Has the script run in the daemon if that can be done, and returns the line for the log. */
const char *pg_job_submit_lua_workers_give_up(struct pg_pool *scratch,
                                              struct pg_job_submit_lua_service *service,
                                              const char *script, const char *cause);

/* The replacer's body. It takes the service, and reads no file, so a dead mount cannot stop it. */
void *pg_job_submit_lua_workers_run_replacer(void *service);

#endif
