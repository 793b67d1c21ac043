/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/job_submit_lua/state.h"

#include <slurm/spank.h>
#include <string.h>

#define NANOS_PER_SECOND 1000000000

struct pg_job_submit_lua_settings
pg_job_submit_lua_state_wanted(struct pg_pool *pool, struct pg_job_submit_lua_service *service,
                               const char **data_dir)
{
    /* Nothing may be allocated under the lock, so the copies go through the stack. */
    struct pg_job_submit_lua_wanted copy;
    const struct pg_job_submit_lua_wanted *wanted = &service->wanted;
    pthread_mutex_lock(&service->wanted_lock);
    copy.settings = wanted->settings;
    memcpy(copy.script, wanted->script, strlen(wanted->script) + 1);
    memcpy(copy.data_dir, wanted->data_dir, strlen(wanted->data_dir) + 1);
    pthread_mutex_unlock(&service->wanted_lock);
    copy.settings.script = *copy.script ? pg_copy(pool, copy.script) : NULL;
    if (data_dir)
        *data_dir = pg_copy(pool, copy.data_dir);
    return copy.settings;
}

bool pg_job_submit_lua_state_wait(struct pg_job_submit_lua_service *service, pg_deadline deadline)
{
    struct timespec until = {deadline / NANOS_PER_SECOND, deadline % NANOS_PER_SECOND};
    return pthread_cond_timedwait(&service->changed, &service->lock, &until) == 0;
}

struct addition {
    struct pg_job_submit_lua_version *version;
    pg_pairs message;
};

static void add_files(struct pg_pool *pool, void *context)
{
    const struct addition *addition = context;
    pg_job_submit_lua_files_decode(pool, addition->message, &addition->version->files);
}

void pg_job_submit_lua_state_add_files(struct pg_job_submit_lua_version *version, pg_pairs message)
{
    pg_pool_try(&version->pool, add_files, &(struct addition){version, message});
}

void pg_job_submit_lua_state_log(int level, const char *line)
{
    static void (*const loggers[])(const char *, ...) = {slurm_error, slurm_info,   slurm_verbose,
                                                         slurm_debug, slurm_debug2, slurm_debug3};
    level = level < PG_JOB_SUBMIT_LUA_LEVEL_ERROR ? PG_JOB_SUBMIT_LUA_LEVEL_ERROR : level;
    level = level > PG_JOB_SUBMIT_LUA_LEVEL_DEBUG3 ? PG_JOB_SUBMIT_LUA_LEVEL_DEBUG3 : level;
    loggers[level - PG_JOB_SUBMIT_LUA_LEVEL_ERROR]("%s", line);
}
