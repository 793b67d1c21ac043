/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/job_submit_lua/watcher.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "job_submit/job_submit_lua/counts.h"
#include "job_submit/job_submit_lua/workers.h"
#include "os/throttle.h"
#include "slurm/daemon.h"
#include "slurm/release.h"

#define ROUND_INTERVAL_MS 200
/* What broke a load may be a file that was never opened, or a server. */
#define RETRY_MS 1500
#define SLOW_RETRY_MS (10 * PG_SECOND)
#define REMINDER_INTERVAL_MS (10 * PG_MINUTE)

struct watcher {
    struct pg_job_submit_lua_service *service;
    struct pg_job_submit_lua_settings settings; /* of this round */
    const char *data_dir;

    /* Held here, so that running out of memory loses none. */
    struct pg_job_submit_lua_version *draft;
    struct pg_job_submit_lua_version *broken; /* what is on the disk, if that did not load */
    struct pg_job_submit_lua_worker *candidate;

    uint64_t seen; /* the files and settings of the last round */
    bool is_retry; /* they have been tried */
    pg_deadline retry_at;
    uint64_t logged; /* the last complaint */
    struct pg_throttle reminders;
    size_t saved_files;
};

static void discard(struct pg_job_submit_lua_version **version)
{
    if (*version)
        pg_pool_clear(&(*version)->pool);
    free(*version);
    *version = NULL;
}

static uint64_t hash_of(const char *text)
{
    return pg_hash(text, strlen(text));
}

static void complain(struct pg_pool *scratch, struct watcher *watcher, const char *line)
{
    if (hash_of(line) != watcher->logged)
        watcher->reminders = (struct pg_throttle){0};
    watcher->logged = hash_of(line);
    if (pg_throttle_allows(&watcher->reminders, REMINDER_INTERVAL_MS))
        pg_daemon_log(PG_LOG_ERROR, pg_printable(scratch, line));
}

/* Puts the draft and the candidate in force. Both may be NULL. */
static void put_in_force(struct watcher *watcher)
{
    struct pg_job_submit_lua_service *service = watcher->service;
    pthread_mutex_lock(&service->version_lock);
    pthread_mutex_lock(&service->lock);
    struct pg_job_submit_lua_version *old_version = service->in_force;
    struct pg_job_submit_lua_worker *old_worker = service->worker;
    service->in_force = watcher->draft;
    service->worker = watcher->candidate;
    service->is_in_daemon = service->replacement_fails = false;
    service->breaker = (struct pg_breaker){0};
    pthread_cond_broadcast(&service->changed);
    pthread_mutex_unlock(&service->lock);
    pthread_mutex_unlock(&service->version_lock);

    watcher->draft = NULL;
    watcher->candidate = NULL;
    watcher->saved_files = 0;
    discard(&old_version);
    pg_job_submit_lua_workers_dismiss(&old_worker);
}

/* Hooks add to the list, but move nothing that is in it. */
static pg_job_submit_lua_files files_in_force(struct pg_job_submit_lua_service *service)
{
    pthread_mutex_lock(&service->lock);
    pg_job_submit_lua_files files =
        service->in_force ? service->in_force->files : (pg_job_submit_lua_files){0};
    pthread_mutex_unlock(&service->lock);
    return files;
}

static void name_draft(struct pg_pool *pool, void *context)
{
    struct pg_job_submit_lua_version *draft = context;
    draft->settings.script = pg_copy(pool, draft->settings.script);
}

static struct pg_job_submit_lua_reply load_draft(struct pg_pool *scratch, struct watcher *watcher,
                                                 struct pg_job_submit_lua_load load)
{
    discard(&watcher->draft);
    struct pg_job_submit_lua_version *draft = watcher->draft = calloc(1, sizeof *draft);
    if (!draft)
        pg_pool_run_out(scratch);
    draft->settings = watcher->settings;
    if (!pg_pool_try(&draft->pool, name_draft, draft))
        pg_pool_run_out(scratch);
    pg_pairs given = {0};
    pg_job_submit_lua_files_encode(scratch, &given, load.given);
    pg_job_submit_lua_state_add_files(draft, given);
    load.settings = watcher->settings;
    load.learning = draft;
    load.is_quiet = watcher->is_retry;
    return pg_job_submit_lua_workers_load(scratch, watcher->service, &load, &watcher->candidate);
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

static void keep_last_good(struct pg_pool *scratch, struct watcher *watcher,
                           pg_job_submit_lua_files saved, const char *cause)
{
    const struct pg_job_submit_lua_service *service = watcher->service;
    if (!service->in_force && saved.count &&
        !load_draft(scratch, watcher, (struct pg_job_submit_lua_load){.given = saved}).fault)
        put_in_force(watcher);
    complain(scratch, watcher,
             pg_format(scratch, "JobSubmitLua does not load: %s; %s", cause,
                       service->in_force ? "the last good version stays in force"
                                         : "every job follows OnJobSubmitLuaError"));
}

/* Returns how soon it is worth trying the same files again; 0 if they are in force. */
static pg_millis load(struct pg_pool *scratch, struct watcher *watcher)
{
    struct pg_job_submit_lua_service *service = watcher->service;
    const char *script = watcher->settings.script;
    struct pg_error error;
    if (!open_library(scratch, service, &error)) {
        keep_last_good(scratch, watcher, (pg_job_submit_lua_files){0}, error.message);
        return RETRY_MS;
    }
    pg_job_submit_lua_files earlier =
        service->in_force ? files_in_force(service)
                          : pg_job_submit_lua_files_restore(scratch, watcher->data_dir, script);
    struct pg_job_submit_lua_reply reply = {PG_JOB_SUBMIT_LUA_UNSUPPORTED, NULL, {0}};
    if (pg_job_submit_lua_controller_bind(scratch, &service->controller, &service->library, &error))
        reply = load_draft(scratch, watcher, (struct pg_job_submit_lua_load){.earlier = earlier});
    else
        reply.text = error.message;

    discard(&watcher->broken);
    if (reply.fault == PG_JOB_SUBMIT_LUA_UNSUPPORTED) {
        complain(scratch, watcher,
                 pg_job_submit_lua_workers_give_up(scratch, service, script, reply.text));
    } else if (reply.fault) {
        watcher->broken = watcher->draft;
        watcher->draft = NULL;
        keep_last_good(scratch, watcher, earlier, reply.text);
    } else {
        put_in_force(watcher);
        watcher->logged = 0;
        pg_daemon_log(PG_LOG_INFO, pg_printable(scratch, pg_format(scratch, "loaded %s", script)));
        return 0;
    }
    return reply.fault == PG_JOB_SUBMIT_LUA_BROKEN || reply.fault == PG_JOB_SUBMIT_LUA_ABSENT
               ? RETRY_MS
               : SLOW_RETRY_MS;
}

static void save(struct pg_pool *scratch, struct watcher *watcher, pg_job_submit_lua_files files)
{
    struct pg_error error;
    if (files.count == watcher->saved_files || pg_daemon_is_standby())
        return;
    watcher->saved_files = files.count;
    if (!pg_job_submit_lua_files_save(scratch, files, watcher->data_dir, watcher->settings.script,
                                      &error))
        complain(scratch, watcher,
                 pg_format(scratch, "no last good JobSubmitLua will survive a restart: %s",
                           error.message));
}

/* Adds what the files are now to `digest`. True if that is what they were when they were read. */
static bool inspect(struct pg_pool *scratch, pg_job_submit_lua_files files, uint64_t *digest)
{
    bool same = true;
    PG_EACH (file, files) {
        const char *fingerprint = pg_job_submit_lua_file_fingerprint(scratch, file->path);
        same &= pg_equal(fingerprint, file->fingerprint);
        *digest = *digest * 31 + hash_of(fingerprint);
    }
    return same;
}

static void follow(struct pg_pool *scratch, struct watcher *watcher)
{
    struct pg_job_submit_lua_service *service = watcher->service;
    const struct pg_job_submit_lua_settings *settings = &watcher->settings;
    const struct pg_job_submit_lua_version *in_force = service->in_force;
    pg_job_submit_lua_files files = files_in_force(service);
    uint64_t digest = hash_of(settings->script) + settings->memory;
    if (inspect(scratch, files, &digest) && in_force &&
        pg_equal(in_force->settings.script, settings->script) &&
        in_force->settings.memory == settings->memory) {
        discard(&watcher->broken);
        watcher->is_retry = false;
        save(scratch, watcher, files);
        return;
    }
    if (watcher->broken)
        inspect(scratch, watcher->broken->files, &digest);
    bool is_new = digest != watcher->seen;
    watcher->seen = digest;
    if (is_new)
        watcher->retry_at = 0;
    /* An editor that is still writing must not be obeyed. */
    if ((is_new && service->has_tried) || pg_deadline_left_ms(watcher->retry_at))
        return;
    pg_millis pause = load(scratch, watcher);
    watcher->retry_at = pg_deadline_in(pause);
    watcher->is_retry = pause;

    pthread_mutex_lock(&service->lock);
    service->has_tried = true;
    pthread_cond_broadcast(&service->changed);
    pthread_mutex_unlock(&service->lock);
}

static void withdraw(struct watcher *watcher)
{
    discard(&watcher->broken);
    watcher->service->has_tried = false;
    put_in_force(watcher);
    *watcher = (struct watcher){.service = watcher->service};
}

static void do_round(struct pg_pool *scratch, void *context)
{
    struct watcher *watcher = context;
    struct pg_job_submit_lua_service *service = watcher->service;
    watcher->settings = pg_job_submit_lua_state_wanted(scratch, service, &watcher->data_dir);
    if (watcher->settings.script)
        follow(scratch, watcher);
    else if (service->has_tried)
        withdraw(watcher);

    pthread_mutex_lock(&service->lock);
    bool is_in_daemon = service->is_in_daemon && !service->worker;
    bool is_broken = watcher->is_retry || service->replacement_fails;
    pthread_mutex_unlock(&service->lock);
    pg_job_submit_lua_count_health(is_broken && !is_in_daemon, is_in_daemon);
}

void *pg_job_submit_lua_watcher_run(void *service)
{
    struct watcher watcher = {.service = service};
    while (!watcher.service->stopping) {
        struct pg_pool scratch = {0};
        pg_pool_try(&scratch, do_round, &watcher);
        pg_pool_clear(&scratch);
        pg_job_submit_lua_workers_kill(&watcher.candidate);
        discard(&watcher.draft);
        pg_deadline_pause(PG_NEVER, ROUND_INTERVAL_MS);
    }
    withdraw(&watcher);
    return NULL;
}
