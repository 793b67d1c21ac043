/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/supervisor.h"

#include <stdlib.h>

#include "base/text.h"

#define WORKERS 2
#define RETRY_MS (5 * PG_SECOND)
#define RESTART_PAUSE_MS PG_SECOND
#define SCRATCH_LIMIT_BYTES (512 * PG_MIB)

/* The policy's files at one moment, with the settings that they were loaded under. */
struct version {
    struct pg_pool pool;
    struct pg_load load;
    const char *data_dir;
    bool is_saved;         /* as the last good version, or that has failed */
    struct pg_error error; /* why it did not load */
};

struct pg_supervisor {
    struct pg_dispatch dispatch;
    struct pg_supervisor_setup setup;

    /* Held to replace workers, and to change these. It is never held while a file is read. */
    pthread_mutex_t lock;
    struct version *in_force;
    pg_deadline restart_at;
    struct pg_dispatch_worker *replacement; /* while it is starting */

    /* The rest belongs to the thread that loads. */
    const struct pg_config *config; /* only during pg_supervisor_load */
    struct version *broken;         /* what is on disk, if that did not load */
    pg_deadline retry_at;

    /* Held here while they are being tried, so that running out of memory loses neither. */
    struct version *draft;
    struct pg_dispatch_worker *candidate;
};

static void replace_version(struct version **place, struct version *version)
{
    if (*place)
        pg_pool_clear(&(*place)->pool);
    free(*place);
    *place = version;
}

static void promote_draft(struct pg_supervisor *supervisor, struct version **place)
{
    /* The jump buffer ends with this round, and a sealed fileset allocates no more. */
    supervisor->draft->pool.escape = NULL;
    replace_version(place, supervisor->draft);
    supervisor->draft = NULL;
}

static void forget_broken(struct pg_supervisor *supervisor)
{
    pg_dispatch_set_error(&supervisor->dispatch, NULL);
    replace_version(&supervisor->broken, NULL);
}

/* Until it is promoted, the draft's pool runs out of memory into the scratch pool's pg_pool_try. */
static struct version *begin_draft(struct pg_pool *scratch, struct pg_supervisor *supervisor)
{
    const struct pg_config *config = supervisor->config;
    replace_version(&supervisor->draft, calloc(1, sizeof *supervisor->draft));
    struct version *draft = supervisor->draft;
    if (!draft)
        return NULL;
    draft->pool.escape = scratch->escape;
    draft->data_dir = pg_copy(&draft->pool, config->data_dir);
    draft->load = (struct pg_load){
        .purpose = PG_PURPOSE_SERVE,
        .path = pg_copy(&draft->pool, config->policy),
        .fileset = pg_fileset_create(&draft->pool, supervisor->setup.trust),
        .memory = config->policy_memory,
        .timeout = config->policy_timeout,
        .log = supervisor->setup.log,
    };
    return draft;
}

static void retire(struct pg_supervisor *supervisor, struct pg_dispatch_worker **worker)
{
    if (*worker)
        pg_dispatch_retire(&supervisor->dispatch, *worker);
    *worker = NULL;
}

static bool start_worker(struct pg_pool *scratch, struct pg_supervisor *supervisor,
                         const struct pg_load *load, struct pg_dispatch_worker **worker,
                         struct pg_error *error)
{
    retire(supervisor, worker);
    *worker = calloc(1, sizeof **worker);
    if (!*worker)
        return pg_fail_errno(scratch, error, "cannot load %s", load->path);
    pg_pairs reply;
    return pg_policy_client_load(scratch, &(*worker)->client, load, &reply, error);
}

static bool start_candidate(struct pg_pool *scratch, struct pg_supervisor *supervisor,
                            struct version *version, struct pg_error *error)
{
    bool loaded = start_worker(scratch, supervisor, &version->load, &supervisor->candidate, error);
    /* Later workers get the same text, and do not repeat what the first one logged. */
    version->load.fileset->sealed = true;
    version->load.log = NULL;
    return loaded;
}

static void put_in_force(struct pg_supervisor *supervisor)
{
    pthread_mutex_lock(&supervisor->lock);
    promote_draft(supervisor, &supervisor->in_force);
    pg_dispatch_replace(&supervisor->dispatch, supervisor->candidate,
                        pg_fileset_hash(supervisor->in_force->load.fileset));
    supervisor->candidate = NULL;
    supervisor->restart_at = 0;
    pthread_mutex_unlock(&supervisor->lock);
    pg_dispatch_wake(&supervisor->dispatch); /* for the spare */
}

static void accept_draft(struct pg_pool *scratch, struct pg_supervisor *supervisor)
{
    const struct version *version = supervisor->draft;
    bool is_reload = supervisor->in_force || supervisor->broken;
    put_in_force(supervisor);
    forget_broken(supervisor);
    supervisor->setup.log(
        is_reload ? PG_LOG_INFO : PG_LOG_VERBOSE,
        pg_format(scratch, "loaded the policy %s", pg_printable(scratch, version->load.path)));
}

static void save_last_good(struct pg_pool *scratch, const struct pg_supervisor *supervisor)
{
    const struct pg_supervisor_setup *setup = &supervisor->setup;
    struct version *version = supervisor->in_force;
    if (!version || version->is_saved || !setup->keep_last_good ||
        (setup->is_standby && setup->is_standby()))
        return;
    version->is_saved = true;
    struct pg_error error;
    if (!pg_fileset_save(scratch, version->load.fileset, version->data_dir, version->load.path,
                         &error))
        setup->log(PG_LOG_VERBOSE,
                   pg_format(scratch, "the policy has no last good copy: %s", error.message));
}

static void restore_last_good(struct pg_pool *scratch, struct pg_supervisor *supervisor)
{
    struct version *draft = begin_draft(scratch, supervisor);
    if (!draft)
        return;
    struct pg_error ignored;
    draft->load.fileset = pg_fileset_restore(&draft->pool, draft->data_dir, draft->load.path);
    if (draft->load.fileset && start_candidate(scratch, supervisor, draft, &ignored))
        put_in_force(supervisor);
}

static const char *consequence(const struct pg_supervisor *supervisor)
{
    return supervisor->in_force ? "the last good version stays in force"
                                : "pilots follow OnPolicyError until it loads";
}

static void reject_draft(struct pg_pool *scratch, struct pg_supervisor *supervisor,
                         struct pg_error error)
{
    struct version *draft = supervisor->draft;
    bool is_new_error =
        !supervisor->broken || !pg_equal(supervisor->broken->error.message, error.message);
    draft->error = (struct pg_error){pg_copy(&draft->pool, error.message), error.number};
    pg_dispatch_set_error(&supervisor->dispatch, draft->error.message);
    promote_draft(supervisor, &supervisor->broken);
    supervisor->retry_at = error.number ? pg_deadline_in(RETRY_MS) : PG_NEVER;
    if (!supervisor->setup.keep_last_good)
        return;

    if (!supervisor->in_force)
        restore_last_good(scratch, supervisor);
    if (is_new_error)
        supervisor->setup.log(PG_LOG_ERROR, pg_format(scratch, "policy-error: %s; %s",
                                                      error.message, consequence(supervisor)));
}

static void try_disk(struct pg_pool *scratch, struct pg_supervisor *supervisor)
{
    struct version *draft = begin_draft(scratch, supervisor);
    if (!draft)
        return;
    struct pg_error error;
    bool loaded = start_candidate(scratch, supervisor, draft, &error);
    /* A file caught half written may be sound Lua, and must not become the last good version. */
    if (supervisor->in_force && pg_fileset_changed(scratch, draft->load.fileset))
        return;
    if (loaded)
        accept_draft(scratch, supervisor);
    else
        reject_draft(scratch, supervisor, error);
}

static bool is_due_for_loading(struct pg_pool *scratch, const struct pg_supervisor *supervisor)
{
    const struct pg_config *config = supervisor->config;
    const struct version *last = supervisor->broken ? supervisor->broken : supervisor->in_force;
    return !last || !pg_equal(last->load.path, config->policy) ||
           !pg_equal(last->data_dir, config->data_dir) ||
           last->load.memory != config->policy_memory ||
           (supervisor->broken && pg_deadline_left_ms(supervisor->retry_at) == 0) ||
           pg_fileset_changed(scratch, last->load.fileset);
}

static void replace_dead_workers(struct pg_pool *scratch, void *context)
{
    struct pg_supervisor *supervisor = context;
    size_t living = pg_dispatch_reap(&supervisor->dispatch);
    if (!supervisor->in_force || pg_deadline_left_ms(supervisor->restart_at) > 0)
        return;
    for (struct pg_error error; living < WORKERS; living++) {
        if (!start_worker(scratch, supervisor, &supervisor->in_force->load,
                          &supervisor->replacement, &error)) {
            if (!supervisor->restart_at)
                supervisor->setup.log(PG_LOG_ERROR,
                                      pg_format(scratch,
                                                "policy-error: cannot start another worker: %s",
                                                error.message));
            supervisor->restart_at = pg_deadline_in(RESTART_PAUSE_MS);
            return;
        }
        pg_dispatch_add(&supervisor->dispatch, supervisor->replacement);
        supervisor->replacement = NULL;
        supervisor->restart_at = 0;
    }
}

void pg_supervisor_replace_workers(struct pg_supervisor *supervisor)
{
    struct pg_pool scratch = {.limit = SCRATCH_LIMIT_BYTES};
    pthread_mutex_lock(&supervisor->lock);
    pg_pool_try(&scratch, replace_dead_workers, supervisor);
    retire(supervisor, &supervisor->replacement);
    pthread_mutex_unlock(&supervisor->lock);
    pg_pool_clear(&scratch);
}

static void load(struct pg_pool *scratch, void *context)
{
    struct pg_supervisor *supervisor = context;
    if (!supervisor->config->policy && (supervisor->in_force || supervisor->broken)) {
        pthread_mutex_lock(&supervisor->lock);
        pg_dispatch_replace(&supervisor->dispatch, NULL, 0);
        replace_version(&supervisor->in_force, NULL);
        pthread_mutex_unlock(&supervisor->lock);
        forget_broken(supervisor);
    }
    if (supervisor->config->policy && is_due_for_loading(scratch, supervisor))
        try_disk(scratch, supervisor);
    save_last_good(scratch, supervisor);
}

void pg_supervisor_load(struct pg_supervisor *supervisor, const struct pg_config *config)
{
    struct pg_pool scratch = {.limit = SCRATCH_LIMIT_BYTES};
    supervisor->config = config;
    supervisor->dispatch.timeout = config->policy_timeout;
    if (!pg_pool_try(&scratch, load, supervisor))
        pg_dispatch_set_error(&supervisor->dispatch, "there is no memory to load the policy");
    else if (!supervisor->broken)
        pg_dispatch_set_error(&supervisor->dispatch, NULL);
    retire(supervisor, &supervisor->candidate);
    replace_version(&supervisor->draft, NULL);
    supervisor->config = NULL;
    pg_pool_clear(&scratch);
}

void pg_supervisor_sleep(struct pg_supervisor *supervisor, pg_millis longest)
{
    pg_dispatch_sleep(&supervisor->dispatch, pg_deadline_in(longest));
}

struct pg_supervisor *pg_supervisor_create(const struct pg_supervisor_setup *setup)
{
    struct pg_supervisor *supervisor = calloc(1, sizeof *supervisor);
    if (!supervisor)
        return NULL;
    supervisor->setup = *setup;
    pthread_mutex_init(&supervisor->lock, NULL);
    pg_dispatch_init(&supervisor->dispatch, setup->log, setup->keep_last_good);
    return supervisor;
}

void pg_supervisor_destroy(struct pg_supervisor *supervisor)
{
    if (!supervisor)
        return;
    pg_dispatch_finish(&supervisor->dispatch);
    replace_version(&supervisor->in_force, NULL);
    replace_version(&supervisor->broken, NULL);
    pthread_mutex_destroy(&supervisor->lock);
    free(supervisor);
}

struct pg_policy *pg_supervisor_policy(struct pg_supervisor *supervisor)
{
    return &supervisor->dispatch.policy;
}

struct pg_policy_status pg_supervisor_status(struct pg_supervisor *supervisor, struct pg_pool *pool)
{
    return pg_dispatch_status(&supervisor->dispatch, pool);
}

const struct pg_fileset *pg_supervisor_files(const struct pg_supervisor *supervisor)
{
    return supervisor->in_force ? supervisor->in_force->load.fileset : NULL;
}
