/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the hooks share with the two threads that keep a site's script running. */
#ifndef PG_JOB_SUBMIT_JOB_SUBMIT_LUA_STATE_H
#define PG_JOB_SUBMIT_JOB_SUBMIT_LUA_STATE_H

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "job_submit/job_submit_lua/controller.h"
#include "job_submit_lua/client.h"
#include "policy/breaker.h"

/* The configuration's keys, in memory of their own. */
struct pg_job_submit_lua_wanted {
    struct pg_job_submit_lua_settings
        settings; /* `script` is NULL here: see pg_job_submit_lua_state_wanted */
    char script[PATH_MAX + 1], data_dir[PATH_MAX + 1];
};

/* The script and its modules at one moment. Files are only ever added. */
struct pg_job_submit_lua_version {
    struct pg_pool pool;
    struct pg_job_submit_lua_settings settings;
    pg_job_submit_lua_files files;
};

struct pg_job_submit_lua_worker {
    struct pg_job_submit_lua_client client;
    struct pg_pool pool;
    struct pg_text partitions; /* the snapshot that it has */
    struct pg_job_submit_lua_worker *next;
};

struct pg_job_submit_lua_service {
    struct pg_pool pool;
    const char *plugin_dir, *cluster, *slurms_script;
    atomic_bool is_wanted, has_tried, stopping;
    atomic_bool has_unfit_partitions; /* which only a hook can see; no worker will do better */
    pthread_t watcher, replacer;
    bool has_watcher, has_replacer;

    /* The watcher sets these before anything below refers to them. */
    const char *library_path;
    struct pg_job_submit_lua_library library;
    struct pg_job_submit_lua_controller controller;

    pthread_mutex_t wanted_lock;
    struct pg_job_submit_lua_wanted wanted;

    /* Held to change in_force, and while the replacer loads it. It is taken before `lock`. */
    pthread_mutex_t version_lock;

    /* Guards the rest. A hook holds it for its whole call, as it would Slurm's own. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct pg_job_submit_lua_version *in_force;
    struct pg_job_submit_lua_worker *worker;
    struct pg_job_submit_lua_worker *failed; /* a list, for the replacer to kill */
    bool replacement_fails;
    bool is_in_daemon; /* no worker can be had, and Slurm's plugin would find this very script */
    struct pg_breaker breaker;
};

/* The settings as they are now, in `pool`. `data_dir` may be NULL. */
struct pg_job_submit_lua_settings
pg_job_submit_lua_state_wanted(struct pg_pool *pool, struct pg_job_submit_lua_service *service,
                               const char **data_dir);

/* With `lock` held: waits for a change. False at the deadline. */
bool pg_job_submit_lua_state_wait(struct pg_job_submit_lua_service *service, pg_deadline deadline);

/* Adds the files of a message to a version. Without memory, some are missed. */
void pg_job_submit_lua_state_add_files(struct pg_job_submit_lua_version *version, pg_pairs message);

/* A pg_job_submit_lua_listener's `log`. The lines are the script's, as Slurm's plugin would write
 * them. */
void pg_job_submit_lua_state_log(int level, const char *line);

#endif
