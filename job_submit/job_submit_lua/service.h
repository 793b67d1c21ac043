/* SPDX-License-Identifier: GPL-2.0-or-later */
/* JobSubmitLua: a site's own job_submit.lua, under a supervisor. */
#ifndef PG_JOB_SUBMIT_JOB_SUBMIT_LUA_SERVICE_H
#define PG_JOB_SUBMIT_JOB_SUBMIT_LUA_SERVICE_H

#include "job_submit/job_submit_lua/controller.h"
#include "job_submit_lua/client.h"
#include "supervisor/supervisor.h"

struct pg_job_submit_lua_worker {
    struct pg_dispatch_worker base;
    const struct pg_job_submit_lua_service *service;
    struct pg_job_submit_lua_client client;
    struct pg_pool pool;
    struct pg_text partitions; /* the snapshot that it has */
};

struct pg_job_submit_lua_service {
    struct pg_supervisor supervisor;
    struct pg_pool pool;
    const char *plugin_dir, *cluster, *slurms_script;
    bool has_slurms_plugin;   /* JobSubmitPlugins lists lua */
    atomic_bool is_slurms;    /* and that runs this very script, so we must not */
    atomic_bool is_in_daemon; /* no worker can be had, and Slurm's plugin would find the script */
    atomic_bool has_unfit_partitions; /* which only a hook can see; no worker will do better */

    /* These are set before there is a worker, or the script is in the daemon. */
    const char *library_path;
    struct pg_job_submit_lua_library library;
    struct pg_job_submit_lua_controller controller;

    /* The files that calls have loaded, on their way to the version in force. */
    pthread_mutex_t learned_lock;
    struct pg_pool learned_pool;
    struct pg_fileset learned;
};

/* Call it from the plugin's init. NULL without memory. */
struct pg_job_submit_lua_service *
pg_job_submit_lua_service_create(const struct pg_keeper_setup *setup);

/* Takes NULL. No hook may be running. */
void pg_job_submit_lua_service_destroy(struct pg_job_submit_lua_service *service);

/* See pg_supervisor_load. */
void pg_job_submit_lua_service_load(struct pg_job_submit_lua_service *service,
                                    const struct pg_config *config);

/* For a hook: takes the files of a worker's message. Without memory, some are missed. */
void pg_job_submit_lua_service_learn(struct pg_job_submit_lua_service *service, pg_pairs message);

/* A pg_job_submit_lua_listener's `log`: the script's lines, as Slurm's plugin would write them. */
void pg_job_submit_lua_service_log(int level, const char *line);

#endif
