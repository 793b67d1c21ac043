/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/reload.h"

#include <stdlib.h>

#include "base/text.h"
#include "job_submit/live_config.h"
#include "slurm/daemon.h"

#define CHECK_INTERVAL_MS 300
#define SETTLING_TIME_MS 100 /* an editor that is still writing must not be obeyed */
#define LOOKUP_INTERVAL_MS PG_MINUTE
#define LOOKUP_RETRY_MS (10 * PG_SECOND)
#define FIRST_LOOKUP_WAIT_MS (4 * PG_SECOND)
#define LOOKUP_WAIT_MS PG_SECOND
#define REMINDER_INTERVAL_MS (10 * PG_MINUTE)

static void discard(struct pg_reload_snapshot *snapshot)
{
    if (snapshot)
        pg_pool_clear(&snapshot->pool);
    free(snapshot);
}

static void read_files(struct pg_pool *pool, void *context)
{
    struct pg_reload *reload = context;
    reload->latest->file = pg_config_file_load(pool, reload->path, reload->trust);
}

static void take_snapshot(struct pg_reload *reload)
{
    if (reload->latest != reload->in_force)
        discard(reload->latest);
    reload->latest = calloc(1, sizeof *reload->latest);
    if (reload->latest && !pg_pool_try(&reload->latest->pool, read_files, reload)) {
        discard(reload->latest);
        reload->latest = NULL;
    }
}

/* A saved version stands in for a broken file, but not for one that was taken away. */
static struct pg_fileset *usable_files(const struct pg_reload_snapshot *snapshot)
{
    return snapshot && !snapshot->file.absent ? snapshot->file.in_force : NULL;
}

/* Takes the result of the pending look-up, if it ends within this time. */
static void collect_lookup(struct pg_reload *reload, pg_millis longest)
{
    struct pg_account_lookup *lookup = reload->pending;
    if (!lookup || !pg_account_lookup_wait(lookup, longest))
        return;
    reload->pending = NULL;
    if (!pg_account_lookup_inherit(lookup, reload->accounts,
                                   reload->in_force ? reload->in_force->file.config : NULL)) {
        pg_account_lookup_destroy(lookup);
        return;
    }
    pg_account_lookup_destroy(reload->accounts);
    reload->accounts = lookup;
    reload->accounts_changed = true;
}

static void start_lookup(struct pg_reload *reload, const struct pg_reload_snapshot *snapshot,
                         pg_millis longest_wait)
{
    if (reload->pending)
        return;
    reload->next_lookup = pg_deadline_in(LOOKUP_RETRY_MS);
    reload->pending = pg_account_lookup_start(snapshot->file.config);
    collect_lookup(reload, longest_wait);
}

struct unknown_accounts {
    const char *path;
    pg_strings names;
};

static void log_unknown_accounts(struct pg_pool *scratch, void *context)
{
    const struct unknown_accounts *unknown = context;
    const char *line = pg_format(scratch, "%s names unknown accounts: %s", unknown->path,
                                 pg_join(scratch, unknown->names, ", "));
    pg_daemon_log(PG_LOG_ERROR, pg_printable(scratch, line));
}

static bool publish(struct pg_pool *scratch, struct pg_reload *reload,
                    struct pg_reload_snapshot *snapshot)
{
    bool complete =
        !pg_account_lookup_unasked(scratch, reload->accounts, snapshot->file.config).count;
    struct pg_live_config *live =
        pg_live_config_publish(usable_files(snapshot), reload->path, reload->accounts);
    if (!live)
        return false;
    if (snapshot != reload->in_force)
        discard(reload->in_force);
    reload->in_force = snapshot;
    reload->accounts_changed = false;

    struct unknown_accounts unknown = {reload->path, live->unknown_accounts};
    if (complete && !unknown.names.count)
        reload->next_lookup = pg_deadline_in(LOOKUP_INTERVAL_MS);
    if (unknown.names.count && !snapshot->unknown_logged)
        snapshot->unknown_logged = pg_pool_try(scratch, log_unknown_accounts, &unknown);
    pg_live_config_release(live);
    return true;
}

/*
 * Without its accounts' ids a profile matches nothing, so an edit that names new ones waits for
 * them. With no configuration in force there is nothing to lose by going ahead.
 */
static bool may_publish_latest(struct pg_pool *scratch, struct pg_reload *reload)
{
    struct pg_reload_snapshot *latest = reload->latest;
    start_lookup(reload, latest, reload->in_force ? LOOKUP_WAIT_MS : FIRST_LOOKUP_WAIT_MS);
    pg_strings unasked = pg_account_lookup_unasked(scratch, reload->accounts, latest->file.config);
    if (unasked.count && !latest->wait_logged) {
        const char *line =
            pg_format(scratch, "%s waits for the name service, for %s; until then %s", reload->path,
                      pg_join(scratch, unasked, ", "),
                      reload->in_force ? "the version before stays in force"
                                       : "those accounts match no profile");
        pg_daemon_log(PG_LOG_ERROR, pg_printable(scratch, line));
        latest->wait_logged = true;
    }
    return !unasked.count || !reload->in_force;
}

static void log_errors(struct pg_reload *reload)
{
    PG_EACH (error, reload->latest->file.errors)
        pg_daemon_log(PG_LOG_ERROR, *error);
    pg_daemon_log(PG_LOG_ERROR, usable_files(reload->in_force)
                                    ? "the last good configuration stays in force"
                                    : "no usable configuration: only --pilot jobs are pilots");
    reload->next_reminder = pg_deadline_in(REMINDER_INTERVAL_MS);
}

static void save_last_good(struct pg_pool *scratch, struct pg_reload_snapshot *snapshot)
{
    if (!snapshot || snapshot->is_saved || pg_daemon_is_standby())
        return;
    snapshot->is_saved = true;
    struct pg_error error;
    if (!pg_config_file_keep(scratch, &snapshot->file, &error))
        pg_daemon_log(
            PG_LOG_ERROR,
            pg_format(scratch, "no last good version will survive a restart: %s", error.message));
}

static void handle_latest(struct pg_pool *scratch, struct pg_reload *reload)
{
    struct pg_reload_snapshot *latest = reload->latest;
    bool is_wanted = !reload->in_force || !latest->file.errors.count;
    if (is_wanted && !(may_publish_latest(scratch, reload) && publish(scratch, reload, latest)))
        return;
    latest->handled = true;
    save_last_good(scratch, reload->in_force);
    if (latest->file.errors.count)
        log_errors(reload);
    else
        pg_daemon_log(PG_LOG_INFO, pg_format(scratch, "loaded %s, mode %s", reload->path,
                                             pg_mode_name(latest->file.config->mode)));
}

/* Puts the same files in force again, if their accounts have newer ids. */
static void refresh_accounts(struct pg_pool *scratch, struct pg_reload *reload)
{
    if (!reload->in_force)
        return;
    if (!pg_deadline_left_ms(reload->next_lookup))
        start_lookup(reload, reload->in_force, 0);
    if (reload->accounts_changed)
        publish(scratch, reload, reload->in_force);
}

/*
 * Every job depends on JobSubmitLua, so it waits for neither the name service nor DataDir, and only
 * a good file takes it away. The last good version comes first, and then the broken file itself.
 */
static void configure_job_submit_lua(const struct pg_reload *reload)
{
    const struct pg_config_file *latest = &reload->latest->file;
    bool is_broken = latest->errors.count;
    const struct pg_config *good =
        is_broken && reload->in_force ? reload->in_force->file.config : latest->config;
    const struct pg_job_submit_lua_settings *job_submit_lua =
        good->job_submit_lua.script ? &good->job_submit_lua : &latest->job_submit_lua_on_disk;
    if (job_submit_lua->script || !is_broken)
        pg_job_submit_lua_service_configure(reload->job_submit_lua, job_submit_lua, good->data_dir);
}

void pg_reload_poll(struct pg_pool *scratch, struct pg_reload *reload)
{
    if (pg_deadline_left_ms(reload->next_check))
        return;
    bool changed = !reload->latest || pg_fileset_changed(scratch, reload->latest->file.on_disk);
    reload->next_check = pg_deadline_in(changed ? SETTLING_TIME_MS : CHECK_INTERVAL_MS);
    if (changed)
        take_snapshot(reload);
    if (!reload->latest || (changed && reload->in_force))
        return;

    configure_job_submit_lua(reload);
    collect_lookup(reload, 0);
    save_last_good(scratch, reload->in_force);
    if (!reload->latest->handled)
        handle_latest(scratch, reload);
    if (pg_reload_is_broken(reload) && !pg_deadline_left_ms(reload->next_reminder))
        log_errors(reload);
    refresh_accounts(scratch, reload);
}

bool pg_reload_is_broken(const struct pg_reload *reload)
{
    return reload->latest && reload->latest->file.errors.count;
}

void pg_reload_clear(struct pg_reload *reload)
{
    if (reload->latest != reload->in_force)
        discard(reload->latest);
    discard(reload->in_force);
    pg_account_lookup_destroy(reload->accounts);
    pg_account_lookup_destroy(reload->pending);
    *reload = (struct pg_reload){
        .path = reload->path, .trust = reload->trust, .job_submit_lua = reload->job_submit_lua};
}
