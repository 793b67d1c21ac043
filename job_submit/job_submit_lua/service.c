/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/job_submit_lua/service.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/path.h"
#include "job_submit/job_submit_lua/watcher.h"
#include "job_submit/job_submit_lua/workers.h"
#include "os/thread.h"
#include "slurm/daemon.h"

#define LONGEST_STOP_MS (2 * PG_SECOND)

/* A reconfigure frees slurm.conf's values, so the threads get copies. */
static void copy_slurm_conf(struct pg_pool *pool, void *context)
{
    struct pg_job_submit_lua_service *service = context;
    service->plugin_dir = pg_copy(pool, pg_daemon_plugin_dir());
    service->cluster = pg_copy(pool, pg_daemon_cluster());
    service->slurms_script = pg_path_join(pool, pg_path_folder(pool, pg_daemon_config_path(pool)),
                                          PG_JOB_SUBMIT_LUA_SLURMS_SCRIPT);
}

struct pg_job_submit_lua_service *pg_job_submit_lua_service_create(void)
{
    struct pg_job_submit_lua_service *service = calloc(1, sizeof *service);
    if (!service)
        return NULL;
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&service->changed, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&service->wanted_lock, NULL);
    pthread_mutex_init(&service->version_lock, NULL);
    pthread_mutex_init(&service->lock, NULL);
    if (pg_pool_try(&service->pool, copy_slurm_conf, service))
        return service;
    pg_job_submit_lua_service_destroy(service);
    return NULL;
}

void pg_job_submit_lua_service_configure(struct pg_job_submit_lua_service *service,
                                         const struct pg_job_submit_lua_settings *settings,
                                         const char *data_dir)
{
    if (!settings->script && !service->is_wanted)
        return;
    struct pg_job_submit_lua_wanted *wanted = &service->wanted;
    pthread_mutex_lock(&service->wanted_lock);
    wanted->settings = *settings;
    wanted->settings.script = NULL;
    /* A path that was cut is still too long to open. */
    snprintf(wanted->script, sizeof wanted->script, "%s", settings->script ? settings->script : "");
    snprintf(wanted->data_dir, sizeof wanted->data_dir, "%s", data_dir);
    pthread_mutex_unlock(&service->wanted_lock);
    service->is_wanted = settings->script != NULL;

    if (!service->has_replacer)
        service->has_replacer =
            pg_thread_start(&service->replacer, pg_job_submit_lua_workers_run_replacer, service);
    if (!service->has_watcher)
        service->has_watcher =
            pg_thread_start(&service->watcher, pg_job_submit_lua_watcher_run, service);
}

bool pg_job_submit_lua_service_is_settled(const struct pg_job_submit_lua_service *service)
{
    return !service->is_wanted || service->has_tried;
}

void pg_job_submit_lua_service_destroy(struct pg_job_submit_lua_service *service)
{
    if (!service)
        return;
    service->stopping = true;
    bool ended = !service->has_watcher || pg_thread_join(service->watcher, LONGEST_STOP_MS);
    ended &= !service->has_replacer || pg_thread_join(service->replacer, LONGEST_STOP_MS);
    if (!ended)
        return;
    pg_job_submit_lua_workers_kill(&service->failed);
    pg_job_submit_lua_controller_clear(&service->controller);
    pg_pool_clear(&service->pool);
    free(service);
}
