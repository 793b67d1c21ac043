/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/job_submit_lua/service.h"

#include <dlfcn.h>
#include <slurm/spank.h>
#include <stdlib.h>

#include "base/path.h"
#include "os/file.h"
#include "slurm/daemon.h"
#include "slurm/release.h"

#define START_ATTEMPTS 3 /* a worker that someone kills as it starts says nothing about Slurm */
/* No lock of slurmctld's is held meanwhile, and Slurm's own plugin would wait for ever. */
#define LEAST_LOAD_TIME_MS (30 * PG_SECOND)
/* What broke a load may be a file that was never opened, or a server. */
#define RETRY_MS 1500
#define SLOW_RETRY_MS (10 * PG_SECOND)

void pg_job_submit_lua_service_log(int level, const char *line)
{
    static void (*const loggers[])(const char *, ...) = {slurm_error, slurm_info,   slurm_verbose,
                                                         slurm_debug, slurm_debug2, slurm_debug3};
    level = level < PG_JOB_SUBMIT_LUA_LEVEL_ERROR ? PG_JOB_SUBMIT_LUA_LEVEL_ERROR : level;
    level = level > PG_JOB_SUBMIT_LUA_LEVEL_DEBUG3 ? PG_JOB_SUBMIT_LUA_LEVEL_DEBUG3 : level;
    loggers[level - PG_JOB_SUBMIT_LUA_LEVEL_ERROR]("%s", line);
}

static void end(struct pg_dispatch_worker *base)
{
    struct pg_job_submit_lua_worker *worker = (struct pg_job_submit_lua_worker *)base;
    pg_job_submit_lua_client_end(&worker->client);
    pg_pool_clear(&worker->pool);
}

static struct pg_dispatch_worker *copy(struct pg_dispatch_worker *base, pg_deadline deadline)
{
    struct pg_job_submit_lua_worker *worker = (struct pg_job_submit_lua_worker *)base;
    struct pg_job_submit_lua_worker *spare = calloc(1, sizeof *spare);
    if (!spare || worker->service->has_unfit_partitions ||
        !pg_job_submit_lua_client_copy(&worker->client, &spare->client, &spare->base.is_stopgap,
                                       deadline)) {
        free(spare);
        return NULL;
    }
    spare->base.is_stopgap |= base->is_stopgap;
    spare->service = worker->service;
    spare->base.process = &spare->client.worker;
    return &spare->base;
}

static bool open_library(struct pg_pool *scratch, struct pg_job_submit_lua_service *service,
                         struct pg_error *error)
{
    if (service->library.handle)
        return true;
    const char *path = pg_job_submit_lua_library_find(scratch, service->plugin_dir, error);
    if (path && !pg_equal(path, service->library_path)) {
        service->pool.escape = scratch->escape;
        service->library_path = pg_copy(&service->pool, path);
    }
    return path && pg_job_submit_lua_library_open(scratch, path, RTLD_LAZY, pg_release_adopted(),
                                                  &service->library, error);
}

static struct pg_job_submit_lua_reply start_empty(struct pg_pool *scratch,
                                                  struct pg_job_submit_lua_service *service,
                                                  struct pg_job_submit_lua_client *client)
{
    struct pg_job_submit_lua_slurm slurm = {service->library_path, service->plugin_dir,
                                            service->cluster, false, pg_release_adopted()};
    struct pg_error error = {"its partitions have an unknown layout", 0};
    bool may_work =
        !service->has_unfit_partitions &&
        pg_job_submit_lua_controller_bind(scratch, &service->controller, &service->library, &error);
    struct pg_job_submit_lua_reply reply = {PG_JOB_SUBMIT_LUA_UNSUPPORTED, error.message, {0}};
    for (int i = 0; may_work && i < START_ATTEMPTS && reply.fault == PG_JOB_SUBMIT_LUA_UNSUPPORTED;
         i++) {
        pg_job_submit_lua_client_end(client);
        reply = pg_job_submit_lua_client_start(scratch, client, &slurm);
    }
    return reply;
}

/* Has the script run in the daemon if that can be done, and returns the words for the log. */
static const char *give_up(struct pg_pool *scratch, struct pg_job_submit_lua_service *service,
                           const char *script, const char *cause)
{
    bool needs_load;
    if (pg_dispatch_count(&service->supervisor.dispatch, &needs_load))
        return pg_format(scratch, "no new worker can run %s: %s", script, cause);
    service->is_in_daemon =
        pg_equal(script, service->slurms_script) || pg_file_is_same(script, service->slurms_script);
    if (service->is_in_daemon)
        return pg_format(scratch,
                         "JobSubmitLua IS NOT CONTAINED: %s runs inside slurmctld, through Slurm's "
                         "own plugin, because %s",
                         script, cause);
    return pg_format(scratch,
                     "JobSubmitLua CANNOT RUN, because %s. Make %s a link to %s, and Slurm's own "
                     "plugin will run it inside slurmctld",
                     cause, service->slurms_script, script);
}

struct loading {
    struct pg_job_submit_lua_questions questions; /* first, as the context of the answers too */
    struct pg_fileset *files;
};

static void add_files(void *context, pg_pairs message)
{
    const struct loading *loading = context;
    if (!loading->files->sealed)
        pg_job_submit_lua_files_decode(message, loading->files);
}

/* The modules of the version before must still compile, though only a call may require them. */
static void add_earlier_modules(struct pg_pool *scratch, const struct pg_keeper *keeper,
                                struct pg_origin origin, pg_pairs *order)
{
    const struct pg_fileset *earlier =
        keeper->in_force ? keeper->in_force->files
                         : pg_fileset_restore(scratch, origin.data_dir, origin.path);
    for (size_t i = 0; earlier && i < earlier->files.count; i++) {
        pg_pairs_add(scratch, order, PG_JOB_SUBMIT_LUA_MODULE, earlier->files.items[i].path);
        pg_pairs_add(scratch, order, PG_JOB_SUBMIT_LUA_MODULE_TEXT, earlier->files.items[i].text);
    }
}

static struct pg_job_submit_lua_reply load(struct pg_pool *scratch,
                                           struct pg_job_submit_lua_service *service,
                                           const struct pg_version *version,
                                           struct pg_job_submit_lua_client *client)
{
    pg_millis timeout = service->supervisor.timeout;
    struct pg_job_submit_lua_settings settings = {
        .script = version->origin.path,
        .timeout = timeout > LEAST_LOAD_TIME_MS ? timeout : LEAST_LOAD_TIME_MS,
        .memory = version->origin.memory};
    pg_pairs order = pg_job_submit_lua_client_load_order(scratch, &settings);
    pg_job_submit_lua_files_encode(scratch, &order, version->files);
    if (!version->files->sealed)
        add_earlier_modules(scratch, &service->supervisor.keeper, version->origin, &order);
    struct pg_job_submit_lua_listener listener = {
        .log_level = version->is_quiet ? 0 : service->controller.daemon.slurm_get_log_level(),
        .log = pg_job_submit_lua_service_log,
        .files = add_files,
        .answer = pg_job_submit_lua_controller_answer,
        .context = &(struct loading){{.controller = &service->controller}, version->files},
    };
    return pg_job_submit_lua_client_ask(scratch, client, order, &settings, &listener);
}

static struct pg_load_failure start(struct pg_pool *scratch, struct pg_supervisor *supervisor,
                                    struct pg_version *version, struct pg_dispatch_worker **base)
{
    struct pg_job_submit_lua_service *service = (struct pg_job_submit_lua_service *)supervisor;
    struct pg_error error;
    if (!open_library(scratch, service, &error))
        return (struct pg_load_failure){error.message, RETRY_MS, false};
    struct pg_job_submit_lua_worker *worker = calloc(1, sizeof *worker);
    if (!worker)
        pg_pool_run_out(scratch);
    worker->service = service;
    worker->base.process = &worker->client.worker;
    *base = &worker->base;
    struct pg_job_submit_lua_reply reply = start_empty(scratch, service, &worker->client);
    if (!reply.fault)
        reply = load(scratch, service, version, &worker->client);
    if (!reply.fault)
        service->is_in_daemon = false;
    if (reply.fault == PG_JOB_SUBMIT_LUA_UNSUPPORTED)
        reply.text = give_up(scratch, service, version->origin.path, reply.text);
    bool is_absent = reply.fault == PG_JOB_SUBMIT_LUA_ABSENT;
    return (struct pg_load_failure){
        reply.text, is_absent || reply.fault == PG_JOB_SUBMIT_LUA_BROKEN ? RETRY_MS : SLOW_RETRY_MS,
        is_absent || reply.fault == PG_JOB_SUBMIT_LUA_TIMEOUT};
}

static void forget_learned(struct pg_job_submit_lua_service *service)
{
    pg_pool_clear(&service->learned_pool);
    service->learned = (struct pg_fileset){.pool = &service->learned_pool};
}

struct lesson {
    struct pg_job_submit_lua_service *service;
    pg_pairs message;
};

static void add_learned(struct pg_pool *pool, void *context)
{
    (void)pool;
    const struct lesson *lesson = context;
    pg_job_submit_lua_files_decode(lesson->message, &lesson->service->learned);
}

void pg_job_submit_lua_service_learn(struct pg_job_submit_lua_service *service, pg_pairs message)
{
    pthread_mutex_lock(&service->learned_lock);
    pg_pool_try(&service->learned_pool, add_learned, &(struct lesson){service, message});
    pthread_mutex_unlock(&service->learned_lock);
}

static void move_learned(struct pg_pool *pool, void *context)
{
    struct pg_job_submit_lua_service *service = context;
    pg_pairs message = {0};
    pg_job_submit_lua_files_encode(pool, &message, &service->learned);
    pg_job_submit_lua_files_decode(message, service->supervisor.version->files);
}

/* A worker that is being started reads the files in force, and may take long. */
static void pass_on_learned(struct pg_job_submit_lua_service *service)
{
    struct pg_supervisor *supervisor = &service->supervisor;
    if (pthread_mutex_trylock(&supervisor->lock) != 0)
        return;
    pthread_mutex_lock(&service->learned_lock);
    if (supervisor->version)
        pg_pool_try(&supervisor->version->pool, move_learned, service);
    forget_learned(service);
    pthread_mutex_unlock(&service->learned_lock);
    pthread_mutex_unlock(&supervisor->lock);
}

void pg_job_submit_lua_service_load(struct pg_job_submit_lua_service *service,
                                    const struct pg_config *config)
{
    const struct pg_job_submit_lua_settings *settings = &config->job_submit_lua;
    service->is_slurms =
        settings->script && service->has_slurms_plugin &&
        pg_job_submit_lua_files_are_alike(settings->script, service->slurms_script);
    struct pg_origin origin = {service->is_slurms ? NULL : settings->script, config->data_dir,
                               settings->memory};
    if (!origin.path)
        service->is_in_daemon = false;
    pass_on_learned(service);
    pg_supervisor_load(&service->supervisor, origin, settings->timeout);
}

/* A reconfigure frees slurm.conf's values, so the threads get copies. */
static void copy_slurm_conf(struct pg_pool *pool, void *context)
{
    struct pg_job_submit_lua_service *service = context;
    service->plugin_dir = pg_copy(pool, pg_daemon_plugin_dir());
    service->cluster = pg_copy(pool, pg_daemon_cluster());
    service->has_slurms_plugin = pg_daemon_lists_submit_plugin(pool, "lua");
    service->slurms_script = pg_path_join(pool, pg_path_folder(pool, pg_daemon_config_path(pool)),
                                          PG_JOB_SUBMIT_LUA_SLURMS_SCRIPT);
}

struct pg_job_submit_lua_service *
pg_job_submit_lua_service_create(const struct pg_keeper_setup *setup)
{
    static const struct pg_supervisor_kind kind = {"",
                                                   "JobSubmitLua does not load",
                                                   "every job follows OnJobSubmitLuaError",
                                                   start,
                                                   end,
                                                   .copy = copy};
    struct pg_job_submit_lua_service *service = calloc(1, sizeof *service);
    if (!service)
        return NULL;
    pthread_mutex_init(&service->learned_lock, NULL);
    forget_learned(service);
    pg_supervisor_init(&service->supervisor, &kind, setup);
    if (pg_pool_try(&service->pool, copy_slurm_conf, service))
        return service;
    pg_job_submit_lua_service_destroy(service);
    return NULL;
}

void pg_job_submit_lua_service_destroy(struct pg_job_submit_lua_service *service)
{
    if (!service)
        return;
    pg_supervisor_finish(&service->supervisor);
    pg_job_submit_lua_controller_clear(&service->controller);
    forget_learned(service);
    pg_pool_clear(&service->pool);
    free(service);
}
