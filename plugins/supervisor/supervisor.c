/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "supervisor/supervisor.h"

#include <stdlib.h>

#include "base/text.h"

#define RESTART_PAUSE_MS PG_SECOND

static void retire(struct pg_supervisor *supervisor, struct pg_dispatch_worker **worker)
{
    if (*worker)
        pg_dispatch_retire(&supervisor->dispatch, *worker);
    *worker = NULL;
}

static void end_retired(struct pg_supervisor *supervisor)
{
    struct pg_dispatch_worker *next = pg_dispatch_take_retired(&supervisor->dispatch);
    while (next) {
        struct pg_dispatch_worker *worker = next;
        next = worker->next;
        supervisor->kind->end(worker);
        free(worker);
    }
}

static void load_version(struct pg_pool *scratch, struct pg_keeper *keeper,
                         struct pg_version *version)
{
    struct pg_supervisor *supervisor = (struct pg_supervisor *)keeper;
    retire(supervisor, &supervisor->candidate);
    version->failure =
        supervisor->kind->start(scratch, supervisor, version, &supervisor->candidate);
    version->failure.error = pg_copy(&version->pool, version->failure.error);
    if (version->failure.error)
        retire(supervisor, &supervisor->candidate);
}

static bool put_in_force(struct pg_pool *scratch, struct pg_keeper *keeper,
                         struct pg_version *version)
{
    struct pg_supervisor *supervisor = (struct pg_supervisor *)keeper;
    const char *line = version && !version->is_restored
                           ? pg_format(scratch, "loaded %s%s", supervisor->kind->name,
                                       pg_printable(scratch, version->origin.path))
                           : NULL;
    if (!version)
        retire(supervisor, &supervisor->candidate);
    pthread_mutex_lock(&supervisor->lock);
    supervisor->version = version;
    supervisor->restart_at = 0;
    if (version && supervisor->kind->announce)
        supervisor->kind->announce(supervisor, supervisor->candidate);
    pg_dispatch_replace(&supervisor->dispatch, supervisor->candidate,
                        version ? pg_fileset_hash(version->files) : 0);
    supervisor->candidate = NULL;
    pthread_mutex_unlock(&supervisor->lock);
    if (!version || line)
        pg_dispatch_set_error(&supervisor->dispatch, NULL, false);
    if (line)
        keeper->setup.log(keeper->setup.is_lasting ? PG_LOG_INFO : PG_LOG_VERBOSE, line);
    return true;
}

static void reject(struct pg_pool *scratch, struct pg_keeper *keeper, bool should_log)
{
    struct pg_supervisor *supervisor = (struct pg_supervisor *)keeper;
    const struct pg_supervisor_kind *kind = supervisor->kind;
    pg_dispatch_set_error(&supervisor->dispatch, keeper->broken->failure.error,
                          keeper->broken->failure.may_pass);
    if (!should_log || !keeper->setup.keeps_last_good)
        return;
    const char *line =
        pg_format(scratch, "%s: %s; %s", kind->complaint, keeper->broken->failure.error,
                  keeper->in_force ? "the last good version stays in force" : kind->fallback);
    keeper->setup.log(PG_LOG_ERROR, pg_printable(scratch, line));
}

void pg_supervisor_load(struct pg_supervisor *supervisor, struct pg_origin origin,
                        pg_millis timeout)
{
    supervisor->timeout = timeout;
    if (!pg_keeper_follow(&supervisor->keeper, origin) && !supervisor->keeper.in_force)
        pg_dispatch_set_error(&supervisor->dispatch, "there is no memory to load it", true);
    if (!supervisor->keeper.draft)
        retire(supervisor, &supervisor->candidate);
}

/* Workers that can be copied make their own spares, and a launch or a command needs none. */
static void start_replacements(struct pg_pool *scratch, void *context)
{
    struct pg_supervisor *supervisor = context;
    const struct pg_supervisor_kind *kind = supervisor->kind;
    struct pg_version *version = supervisor->version;
    size_t wanted = kind->copy || !supervisor->keeper.setup.is_lasting ? 1 : 2;
    bool needs_load;
    while (version && !pg_deadline_left_ms(supervisor->restart_at) &&
           (pg_dispatch_count(&supervisor->dispatch, &needs_load) < wanted || needs_load)) {
        bool has_failed = supervisor->restart_at;
        const char *error =
            kind->start(scratch, supervisor, version, &supervisor->replacement).error;
        supervisor->restart_at = error ? pg_deadline_in(RESTART_PAUSE_MS) : 0;
        if (error && !has_failed)
            supervisor->keeper.setup.log(
                PG_LOG_ERROR,
                pg_printable(scratch, pg_format(scratch, "%s: cannot start another worker: %s",
                                                kind->complaint, error)));
        if (error)
            return;
        if (needs_load)
            pg_dispatch_replace(&supervisor->dispatch, supervisor->replacement,
                                pg_dispatch_health(&supervisor->dispatch).hash);
        else
            pg_dispatch_add(&supervisor->dispatch, supervisor->replacement);
        supervisor->replacement = NULL;
    }
}

void pg_supervisor_replace_workers(struct pg_supervisor *supervisor)
{
    struct pg_pool scratch = {0};
    end_retired(supervisor);
    pthread_mutex_lock(&supervisor->lock);
    pg_pool_try(&scratch, start_replacements, supervisor);
    retire(supervisor, &supervisor->replacement);
    pthread_mutex_unlock(&supervisor->lock);
    pg_pool_clear(&scratch);
}

void pg_supervisor_init(struct pg_supervisor *supervisor, const struct pg_supervisor_kind *kind,
                        const struct pg_keeper_setup *setup)
{
    static const struct pg_keeper_kind keeping = {load_version, put_in_force, reject};
    supervisor->keeper.kind = &keeping;
    supervisor->keeper.setup = *setup;
    supervisor->kind = kind;
    supervisor->dispatch.copy = kind->copy;
    supervisor->dispatch.has_breaker = setup->is_lasting;
    pthread_mutex_init(&supervisor->lock, NULL);
    pg_dispatch_init(&supervisor->dispatch);
}

void pg_supervisor_finish(struct pg_supervisor *supervisor)
{
    retire(supervisor, &supervisor->candidate);
    pg_dispatch_replace(&supervisor->dispatch, NULL, 0);
    end_retired(supervisor);
    pg_dispatch_finish(&supervisor->dispatch);
    pg_keeper_clear(&supervisor->keeper);
    pthread_mutex_destroy(&supervisor->lock);
}
