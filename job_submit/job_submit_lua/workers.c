/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/job_submit_lua/workers.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "os/file.h"
#include "slurm/daemon.h"
#include "slurm/release.h"

#define START_ATTEMPTS 3 /* a worker that someone kills as it starts says nothing about Slurm */
#define ROUND_INTERVAL_MS 250
#define RETRY_MS PG_SECOND
#define UNSUPPORTED_RETRY_MS (10 * PG_SECOND)

static void end_each(struct pg_job_submit_lua_worker **workers,
                     void (*end)(struct pg_job_submit_lua_client *client))
{
    while (*workers) {
        struct pg_job_submit_lua_worker *worker = *workers;
        *workers = worker->next;
        end(&worker->client);
        pg_pool_clear(&worker->pool);
        free(worker);
    }
}

void pg_job_submit_lua_workers_kill(struct pg_job_submit_lua_worker **workers)
{
    end_each(workers, pg_job_submit_lua_client_kill);
}

void pg_job_submit_lua_workers_dismiss(struct pg_job_submit_lua_worker **workers)
{
    end_each(workers, pg_job_submit_lua_client_dismiss);
}

struct loading {
    struct pg_job_submit_lua_questions
        questions; /* first, since it is the context of the answers too */
    struct pg_job_submit_lua_version *learning;
};

static void learn_files(void *context, pg_pairs message)
{
    const struct loading *loading = context;
    if (loading->learning)
        pg_job_submit_lua_state_add_files(loading->learning, message);
}

struct pg_job_submit_lua_reply
pg_job_submit_lua_workers_load(struct pg_pool *scratch, struct pg_job_submit_lua_service *service,
                               const struct pg_job_submit_lua_load *load,
                               struct pg_job_submit_lua_worker **worker)
{
    struct pg_job_submit_lua_slurm slurm = {service->library_path, service->plugin_dir,
                                            service->cluster, false, pg_release_adopted()};
    struct pg_job_submit_lua_reply reply = {
        PG_JOB_SUBMIT_LUA_UNSUPPORTED, "its partitions have an unknown layout", {0}};
    if (service->has_unfit_partitions)
        return reply;
    for (int i = 0; i < START_ATTEMPTS && reply.fault == PG_JOB_SUBMIT_LUA_UNSUPPORTED; i++) {
        pg_job_submit_lua_workers_kill(worker);
        *worker = calloc(1, sizeof **worker);
        if (!*worker)
            pg_pool_run_out(scratch);
        reply = pg_job_submit_lua_client_start(scratch, &(*worker)->client, &slurm);
    }
    if (reply.fault)
        return reply;

    pg_pairs order = pg_job_submit_lua_client_load_order(scratch, &load->settings);
    pg_job_submit_lua_files_encode(scratch, &order, load->given);
    PG_EACH (file, load->earlier) {
        pg_pairs_add(scratch, &order, PG_JOB_SUBMIT_LUA_MODULE, file->path);
        pg_pairs_add(scratch, &order, PG_JOB_SUBMIT_LUA_MODULE_TEXT, file->text);
    }
    struct pg_job_submit_lua_listener listener = {
        .log_level = load->is_quiet ? 0 : service->controller.daemon.slurm_get_log_level(),
        .log = pg_job_submit_lua_state_log,
        .files = learn_files,
        .answer = pg_job_submit_lua_controller_answer,
        .context = &(struct loading){{.controller = &service->controller}, load->learning},
    };
    return pg_job_submit_lua_client_ask(scratch, &(*worker)->client, order, &load->settings,
                                        &listener);
}

const char *pg_job_submit_lua_workers_give_up(struct pg_pool *scratch,
                                              struct pg_job_submit_lua_service *service,
                                              const char *script, const char *cause)
{
    bool can =
        pg_equal(script, service->slurms_script) || pg_file_is_same(script, service->slurms_script);
    pthread_mutex_lock(&service->lock);
    bool has_worker = service->worker;
    service->is_in_daemon = can && !has_worker;
    pthread_cond_broadcast(&service->changed);
    pthread_mutex_unlock(&service->lock);
    if (has_worker)
        return pg_format(scratch, "no new worker can run %s: %s", script, cause);
    if (can)
        return pg_format(scratch,
                         "JobSubmitLua IS NOT CONTAINED: %s runs inside slurmctld, through Slurm's "
                         "own plugin, because %s",
                         script, cause);
    return pg_format(scratch,
                     "JobSubmitLua CANNOT RUN, because %s. Make %s a link to %s, and Slurm's own "
                     "plugin will run it inside slurmctld",
                     cause, service->slurms_script, script);
}

struct replacer {
    struct pg_job_submit_lua_service *service;
    struct pg_job_submit_lua_worker *candidate;
    pg_deadline retry_at;
    uint64_t logged; /* the hash of the last complaint */
};

/* With version_lock held. */
static void replace(struct pg_pool *scratch, void *context)
{
    struct replacer *replacer = context;
    struct pg_job_submit_lua_service *service = replacer->service;
    pthread_mutex_lock(&service->lock);
    const struct pg_job_submit_lua_version *version = service->worker ? NULL : service->in_force;
    pthread_mutex_unlock(&service->lock);
    if (!version)
        return;

    /* With no worker, no hook adds to the version's files. */
    struct pg_job_submit_lua_load load = {version->settings, .given = version->files,
                                          .is_quiet = true};
    replacer->retry_at = pg_deadline_in(RETRY_MS);
    struct pg_job_submit_lua_reply reply =
        pg_job_submit_lua_workers_load(scratch, service, &load, &replacer->candidate);
    const char *complaint = NULL;
    if (reply.fault == PG_JOB_SUBMIT_LUA_UNSUPPORTED)
        complaint =
            pg_job_submit_lua_workers_give_up(scratch, service, load.settings.script, reply.text);
    else if (reply.fault)
        complaint =
            pg_format(scratch, "jobs must wait until the script loads again: %s", reply.text);

    pthread_mutex_lock(&service->lock);
    service->replacement_fails = reply.fault;
    if (!reply.fault) {
        service->worker = replacer->candidate;
        service->is_in_daemon = false;
        replacer->candidate = NULL;
    }
    pthread_cond_broadcast(&service->changed);
    pthread_mutex_unlock(&service->lock);

    pg_millis pause =
        reply.fault == PG_JOB_SUBMIT_LUA_UNSUPPORTED ? UNSUPPORTED_RETRY_MS : RETRY_MS;
    replacer->retry_at = reply.fault ? pg_deadline_in(pause) : 0;
    uint64_t hash = complaint ? pg_hash(complaint, strlen(complaint)) : 0;
    if (complaint && hash != replacer->logged)
        pg_daemon_log(PG_LOG_ERROR, pg_printable(scratch, complaint));
    replacer->logged = hash;
}

/* An idle worker says nothing, so its channel stirs only when it has ended. */
static bool has_ended(const struct pg_job_submit_lua_worker *worker)
{
    return worker && pg_deadline_poll(0, worker->client.worker.channel, POLLIN);
}

/* Waits until there may be something to do, and returns the workers that are to be killed. */
static struct pg_job_submit_lua_worker *await_failures(struct pg_job_submit_lua_service *service)
{
    pthread_mutex_lock(&service->lock);
    if (!service->failed && !service->stopping)
        pg_job_submit_lua_state_wait(service, pg_deadline_in(ROUND_INTERVAL_MS));
    struct pg_job_submit_lua_worker *failed = service->failed;
    service->failed = NULL;
    if (has_ended(service->worker)) {
        service->worker->next = failed;
        failed = service->worker;
        service->worker = NULL;
    }
    pthread_mutex_unlock(&service->lock);
    return failed;
}

void *pg_job_submit_lua_workers_run_replacer(void *service)
{
    struct replacer replacer = {.service = service};
    while (!replacer.service->stopping) {
        struct pg_job_submit_lua_worker *failed = await_failures(service);
        pg_job_submit_lua_workers_kill(&failed);
        if (pg_deadline_left_ms(replacer.retry_at) || replacer.service->stopping)
            continue;
        struct pg_pool scratch = {0};
        pthread_mutex_lock(&replacer.service->version_lock);
        pg_pool_try(&scratch, replace, &replacer);
        pthread_mutex_unlock(&replacer.service->version_lock);
        pg_pool_clear(&scratch);
        pg_job_submit_lua_workers_kill(&replacer.candidate);
    }
    return NULL;
}
