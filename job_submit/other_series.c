/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/other_series.h"

#include <dlfcn.h>
#include <errno.h>
#include <slurm/slurm_errno.h>
#include <stdatomic.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "job_submit_lua/library.h"
#include "os/file.h"
#include "os/thread.h"
#include "os/throttle.h"
#include "slurm/daemon.h"
#include "slurm/descriptor.h"
#include "slurm/release.h"
#include "store/config_load.h"
#include "store/status.h"

#define LONGEST_START_MS (5 * PG_SECOND)
#define REMINDER_INTERVAL_MS (10 * PG_MINUTE)

/* Read once, by a thread of its own, since a file may hang. */
static struct {
    atomic_bool is_reading, is_read;
    struct pg_pool pool;
    struct pg_job_submit_lua_settings settings;
    const char *slurms_script;
} config;

static struct {
    pthread_mutex_t lock;
    struct pg_job_submit_lua_library library;
    bool is_started, is_slurms_own;
} lua = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void remind(struct pg_pool *pool)
{
    static struct pg_throttle reminders;
    if (pg_throttle_allows(&reminders, REMINDER_INTERVAL_MS))
        pg_daemon_log(
            PG_LOG_ERROR,
            pg_format(pool,
                      "NO NEW PILOT IS GUARDED: this plugin %s. Install a pilotguard that "
                      "was built for this Slurm, and restart slurmctld",
                      pg_release_mismatch(pool)));
}

static void read_config(struct pg_pool *pool, void *unused)
{
    (void)unused;
    remind(pool);
    const char *path = pg_daemon_config_path(pool);
    struct pg_config_file file =
        pg_config_file_load(pool, path, (struct pg_trust){.slurm_user = geteuid()});
    config.slurms_script =
        pg_path_join(pool, pg_path_folder(pool, path), PG_JOB_SUBMIT_LUA_SLURMS_SCRIPT);
    config.settings = file.config->job_submit_lua;
    pg_strings ignored = {0};
    if (!config.settings.script)
        config.settings = pg_config_file_parse(pool, file.on_disk, path, &ignored)->job_submit_lua;
    /* Which script has outlasted its line is kept in StateSaveLocation, which is out of reach. */
    if (!config.settings.script && !config.settings.is_none &&
        pg_status_has_unlisted_script(pool, file.config->data_dir))
        config.settings.script = config.slurms_script;
}

static void *run_reader(void *unused)
{
    pg_pool_clear(&config.pool);
    config.is_read = pg_pool_try(&config.pool, read_config, NULL);
    config.is_reading = false;
    return unused;
}

void pg_other_series_start(void)
{
    pthread_t reader;
    if (atomic_exchange(&config.is_reading, true))
        return;
    config.is_read = false;
    if (pg_thread_start(&reader, run_reader, NULL))
        pg_thread_join(reader, LONGEST_START_MS);
    else
        run_reader(NULL);
}

void pg_other_series_stop(void)
{
    void (*finish)(void) = NULL;
    if (lua.is_started)
        *(void **)&finish = dlsym(lua.library.handle, "fini");
    if (finish)
        finish();
    if (lua.library.handle)
        dlclose(lua.library.handle);
    lua.library.handle = NULL;
    lua.is_started = lua.is_slurms_own = false;
}

/*
 * slurm.conf's values are out of reach. But by the first hook, Slurm has loaded its Lua plugin if
 * JobSubmitPlugins names that, and its own plugins share a folder.
 */
static bool start_lua(struct pg_pool *pool, struct pg_error *error)
{
    const char *script = config.settings.script;
    if (!lua.library.handle) {
        lua.is_slurms_own = pg_release_find_loaded(PG_JOB_SUBMIT_LUA_PLUGIN);
        if (lua.is_slurms_own)
            return true;
        if (!pg_equal(script, config.slurms_script) &&
            !pg_file_is_same(script, config.slurms_script))
            return pg_fail(pool, error, "Slurm's plugin runs only %s: make that a link to %s",
                           config.slurms_script, script);
        const char *sibling = pg_release_find_loaded("auth_");
        const char *path = pg_job_submit_lua_library_find(
            pool, sibling ? pg_path_folder(pool, sibling) : PG_PLUGIN_DIR, error);
        if (!path || !pg_job_submit_lua_library_open(pool, path, RTLD_LAZY, pg_release_adopted(),
                                                     &lua.library, error))
            return false;
    }
    lua.is_started = lua.library.init() == SLURM_SUCCESS;
    if (!lua.is_started)
        return pg_fail(pool, error, "Slurm's plugin cannot load %s", script);
    pg_daemon_log(PG_LOG_ERROR, "JobSubmitLua IS NOT CONTAINED: it runs inside slurmctld, through "
                                "Slurm's own plugin, until pilotguard is built for this Slurm");
    return true;
}

struct call {
    void *record;
    uint32_t caller;
    char **message;
    int result;
};

static void prepare(struct pg_pool *pool, void *context)
{
    static struct pg_throttle complaints;
    struct call *call = context;
    struct pg_error error;
    remind(pool);
    if (!config.settings.script || lua.is_started || lua.is_slurms_own || start_lua(pool, &error))
        return;
    /* The nodes' reports are updates by root. */
    if (config.settings.on_error == PG_DOUBT_REFUSE && !(call->record && call->caller == 0))
        call->result = ESLURM_ACCESS_DENIED;
    if (pg_throttle_allows(&complaints, PG_MINUTE))
        pg_daemon_log(PG_LOG_ERROR,
                      pg_printable(pool, pg_format(pool,
                                                   "JobSubmitLua CANNOT RUN, and every job follows "
                                                   "OnJobSubmitLuaError. %s",
                                                   error.message)));
    /* Whether job_modify has a message depends on the series. */
    if (call->result && !call->record)
        pg_descriptor_tell(pool, call->message,
                           "pilotguard: JobSubmitLua: the site's script cannot run since Slurm was "
                           "upgraded; tell the cluster's administrators");
}

int pg_other_series_hook(void *request, void *record, uint32_t caller, char **message)
{
    struct call call = {record, caller, message, SLURM_SUCCESS};
    struct pg_pool pool = {0};
    if (!config.is_read)
        return EAGAIN;
    pthread_mutex_lock(&lua.lock);
    if (!pg_pool_try(&pool, prepare, &call))
        call.result = EAGAIN;
    bool runs_script = lua.is_started;
    pthread_mutex_unlock(&lua.lock);
    pg_pool_clear(&pool);
    if (!runs_script)
        return call.result;
    return record ? lua.library.modify(request, record, caller, message)
                  : lua.library.submit(request, caller, message);
}
