/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/reload.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "job_submit/live_config.h"
#include "os/file.h"
#include "os/thread.h"
#include "slurm/daemon.h"
#include "store/config_load.h"
#include "store/pairs_file.h"

#define LOOKUP_INTERVAL_MS PG_MINUTE
#define LOOKUP_RETRY_MS (10 * PG_SECOND)
#define FIRST_LOOKUP_WAIT_MS (4 * PG_SECOND)
#define LOOKUP_WAIT_MS PG_SECOND
#define STATE_DIR_WAIT_MS (3 * PG_SECOND)

/* From Slurm 23.11 on, each reconfigure is a new process, which would otherwise forget these. */
static const char *memory_path(struct pg_pool *pool, const struct pg_reload *reload)
{
    return pg_path_join(pool, reload->keeper.setup.state_dir, "in-force.1");
}

static void remember(struct pg_pool *scratch, struct pg_reload *reload)
{
    if (reload->is_remembered || !reload->keeper.setup.state_dir || pg_daemon_is_standby())
        return;
    pg_pairs pairs = {0};
    struct pg_error error;
    pg_standing_script_encode(scratch, &pairs, &reload->script);
    pg_account_lookup_encode(scratch, &pairs, reload->accounts);
    reload->is_remembered = true;
    if (!pg_file_make_folder(scratch, reload->keeper.setup.state_dir, 0750, &error) ||
        !pg_pairs_file_save(scratch, memory_path(scratch, reload), pairs, 0, &error))
        pg_daemon_log(PG_LOG_ERROR, pg_format(scratch, "a restart will forget the users' ids: %s",
                                              error.message));
}

static const struct pg_config *config_of(const struct pg_version *version)
{
    return version ? version->loaded : NULL;
}

/* Takes the result of the pending look-up, if it ends within this time. */
static void collect_lookup(struct pg_reload *reload, const struct pg_config *in_force,
                           pg_millis longest)
{
    struct pg_account_lookup *lookup = reload->pending;
    if (!lookup || !pg_account_lookup_wait(lookup, longest))
        return;
    reload->pending = NULL;
    if (!pg_account_lookup_inherit(lookup, reload->accounts, in_force)) {
        pg_account_lookup_destroy(lookup);
        return;
    }
    pg_account_lookup_destroy(reload->accounts);
    reload->accounts = lookup;
    reload->accounts_changed = true;
}

static void start_lookup(struct pg_reload *reload, const struct pg_config *config)
{
    reload->next_lookup = pg_deadline_in(LOOKUP_RETRY_MS);
    reload->pending = pg_account_lookup_start(config);
}

/* With no version, it publishes the defaults. */
static void publish(struct pg_pool *scratch, struct pg_reload *reload,
                    const struct pg_version *version)
{
    struct pg_live_config *live = pg_live_config_publish(
        version ? version->files : NULL, reload->path, reload->accounts, &reload->script);
    if (!live)
        pg_pool_run_out(scratch);
    bool has_unknown = live->complaint;
    if (has_unknown && !reload->unknown_logged)
        pg_daemon_log(PG_LOG_ERROR, live->complaint);
    pg_live_config_release(live);
    reload->unknown_logged |= has_unknown;
    reload->accounts_changed = reload->is_remembered = false;
    if (!has_unknown && !reload->pending &&
        !pg_account_lookup_unasked(scratch, reload->accounts, config_of(version)).count)
        reload->next_lookup = pg_deadline_in(LOOKUP_INTERVAL_MS);
}

/*
 * Without its accounts' ids a profile matches nothing, so an edit that names new ones waits for
 * them. With no configuration in force there is nothing to lose by going ahead.
 */
static bool has_accounts(struct pg_pool *scratch, struct pg_reload *reload,
                         const struct pg_config *config)
{
    const struct pg_config *in_force = config_of(reload->keeper.in_force);
    if (!reload->pending) {
        bool can_do_without =
            in_force || !pg_account_lookup_unasked(scratch, reload->accounts, config).count;
        start_lookup(reload, config);
        collect_lookup(reload, in_force ? in_force : config,
                       can_do_without ? LOOKUP_WAIT_MS : FIRST_LOOKUP_WAIT_MS);
    }
    pg_strings unasked = pg_account_lookup_unasked(scratch, reload->accounts, config);
    if (unasked.count && !reload->wait_logged) {
        const char *line = pg_format(
            scratch, "%s waits for the name service, for %s; until then %s", reload->path,
            pg_join(scratch, unasked, ", "),
            in_force ? "the version before stays in force" : "those accounts match no profile");
        pg_daemon_log(PG_LOG_ERROR, pg_printable(scratch, line));
        reload->wait_logged = true;
    }
    return !unasked.count || !in_force;
}

static void load(struct pg_pool *scratch, struct pg_keeper *keeper, struct pg_version *version)
{
    (void)scratch;
    struct pg_reload *reload = (struct pg_reload *)keeper;
    pg_strings errors = {0};
    struct pg_config *config =
        pg_config_file_parse(&version->pool, version->files, reload->path, &errors);
    version->loaded = config;
    version->data_dir = config->data_dir;
    version->failure.error = errors.count ? pg_join(&version->pool, errors, "\n") : NULL;
    reload->wait_logged = false;
}

static bool put_in_force(struct pg_pool *scratch, struct pg_keeper *keeper,
                         struct pg_version *version)
{
    struct pg_reload *reload = (struct pg_reload *)keeper;
    const struct pg_config *config = config_of(version);
    if (!has_accounts(scratch, reload, config))
        return false;
    bool is_unlisted = pg_standing_script_follow(&reload->script, &config->job_submit_lua);
    reload->unknown_logged = version->is_restored;
    publish(scratch, reload, version);
    if (version->is_restored)
        return true;
    pg_daemon_log(PG_LOG_INFO, pg_format(scratch, "loaded %s, mode %s", reload->path,
                                         pg_mode_name(config->mode)));
    if (is_unlisted)
        pg_daemon_log(
            PG_LOG_ERROR,
            pg_printable(scratch, pg_format(scratch,
                                            "the JobSubmitLua line is gone, and %s goes on "
                                            "running; to stop it, write JobSubmitLua=none",
                                            reload->script.path)));
    return true;
}

/* Every job depends on JobSubmitLua, so even a broken file can start the script. */
static void reject(struct pg_pool *scratch, struct pg_keeper *keeper, bool should_log)
{
    struct pg_reload *reload = (struct pg_reload *)keeper;
    const struct pg_job_submit_lua_settings *named = &config_of(keeper->broken)->job_submit_lua;
    if (named->script && (!*reload->script.path || !keeper->in_force))
        pg_standing_script_follow(&reload->script, named);
    publish(scratch, reload, keeper->in_force);
    if (!should_log)
        return;
    pg_strings errors = pg_split(scratch, keeper->broken->failure.error, '\n');
    PG_EACH (error, errors)
        pg_daemon_log(PG_LOG_ERROR, *error);
    pg_daemon_log(PG_LOG_ERROR, keeper->in_force
                                    ? "the last good configuration stays in force"
                                    : "no usable configuration: only --pilot jobs are pilots");
}

/* Puts the same files in force again, if their accounts have newer ids. */
static void refresh_accounts(struct pg_pool *scratch, void *context)
{
    struct pg_reload *reload = context;
    const struct pg_version *in_force = reload->keeper.in_force;
    collect_lookup(reload, config_of(in_force), 0);
    if (in_force && !reload->pending && !pg_deadline_left_ms(reload->next_lookup))
        start_lookup(reload, config_of(in_force));
    if (in_force && reload->accounts_changed)
        publish(scratch, reload, in_force);
    remember(scratch, reload);
}

void pg_reload_poll(struct pg_reload *reload)
{
    struct pg_pool scratch = {0};
    pg_keeper_follow(&reload->keeper, (struct pg_origin){.path = reload->path});
    pg_pool_try(&scratch, refresh_accounts, reload);
    pg_pool_clear(&scratch);
}

static void *visit(void *folder)
{
    close(open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
    free(folder);
    return NULL;
}

/* It may be a mount of its own, and slurmctld is waiting. */
static bool answers(const char *folder)
{
    pthread_t thread;
    char *copy = strdup(folder);
    if (copy && pg_thread_start(&thread, visit, copy))
        return pg_thread_join(thread, STATE_DIR_WAIT_MS);
    free(copy);
    return false;
}

void pg_reload_init(struct pg_pool *pool, struct pg_reload *reload,
                    const struct pg_keeper_setup *setup)
{
    static const struct pg_keeper_kind kind = {load, put_in_force, reject};
    reload->keeper.kind = &kind;
    reload->keeper.setup = *setup;
    reload->path = pg_daemon_config_path(pool);
    pg_pairs remembered = {0};
    if (answers(setup->state_dir))
        remembered = pg_pairs_file_load(pool, memory_path(pool, reload));
    else
        reload->keeper.setup.state_dir = NULL;
    pg_standing_script_restore(&reload->script, remembered,
                               pg_daemon_lists_submit_plugin(pool, "lua"));
    reload->accounts = pg_account_lookup_restore(remembered);
}

void pg_reload_clear(struct pg_reload *reload)
{
    pg_keeper_clear(&reload->keeper);
    pg_account_lookup_destroy(reload->accounts);
    pg_account_lookup_destroy(reload->pending);
}
