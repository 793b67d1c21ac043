/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A site's own job_submit.lua, run with no cluster through the Slurm plugin that is installed. */
#ifndef PG_CLI_POLICY_JOB_SUBMIT_LUA_H
#define PG_CLI_POLICY_JOB_SUBMIT_LUA_H

#include "core/job.h"
#include "core/reason.h"
#include "job_submit_lua/client.h"

/* Is it such a script, and no pilot policy? */
bool pg_job_submit_lua_script_recognise(struct pg_pool *pool, const struct pg_config *config,
                                        const char *path);

/* Says on standard error, once, that a script is not run in a sandbox. */
void pg_job_submit_lua_script_warn(void);

struct pg_job_submit_lua_script {
    struct pg_job_submit_lua_settings settings;
    const char *cases; /* the file of cases, or NULL */
    bool is_quiet;     /* what it logs is not shown */
    bool tries_hooks;  /* in a lint; whatever they do for a job is then really done */
    struct pg_job_submit_lua_client client;
};

/* Starts a worker, and gives it the cases. Their names and places are the reply. */
struct pg_job_submit_lua_reply
pg_job_submit_lua_script_start(struct pg_pool *pool, struct pg_job_submit_lua_script *script);

/* Does that, and loads the script. */
struct pg_job_submit_lua_reply
pg_job_submit_lua_script_load(struct pg_pool *pool, struct pg_job_submit_lua_script *script);

struct pg_job_submit_lua_reply pg_job_submit_lua_script_ask(struct pg_pool *pool,
                                                            struct pg_job_submit_lua_script *script,
                                                            pg_pairs order);

/* After any of the three, also if it has failed, end the script's client. */

/* Loads it, and finds its mistakes. The reply's fault says why that could not be done. */
struct pg_job_submit_lua_reply
pg_job_submit_lua_script_lint(struct pg_pool *pool, struct pg_job_submit_lua_script *script,
                              pg_findings *mistakes);

/* What a loaded script makes of a job, as lines for `policy diff`. After a fault it loads again. */
pg_strings pg_job_submit_lua_script_describe(struct pg_pool *pool,
                                             struct pg_job_submit_lua_script *script,
                                             const struct pg_job *job);

#endif
