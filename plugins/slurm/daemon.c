/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "slurm/daemon.h"

#include <slurm/slurm.h>
#include <slurm/spank.h>

#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "os/clock.h"
#include "slurm/compat.h"
#include "slurm/release.h"

#define CONTROL_AFTER_HOOK_MS (10 * PG_SECOND)

static bool has_conf(void)
{
    return &slurm_conf && !pg_release_is_other_series();
}

const char *pg_daemon_config_path(struct pg_pool *pool)
{
    if (!slurm_get_extra_conf_path)
        return PG_SLURM_CONF_DIR "/pilotguard.conf";
    char *found = slurm_get_extra_conf_path("pilotguard.conf");
    const char *path = pg_copy(pool, found);
    slurm_xfree((void **)&found);
    return path;
}

const char *pg_daemon_slurm_conf(void)
{
    return has_conf() && slurm_conf.slurm_conf ? slurm_conf.slurm_conf : "";
}

/* In another series slurm_conf cannot be read, so only root's files are trusted there. */
uid_t pg_daemon_slurm_user(void)
{
    return has_conf() ? slurm_conf.slurm_user_id : 0;
}

const char *pg_daemon_cluster(void)
{
    return has_conf() && slurm_conf.cluster_name ? slurm_conf.cluster_name : "";
}

const char *pg_daemon_plugin_dir(void)
{
    return has_conf() && slurm_conf.plugindir ? slurm_conf.plugindir : PG_PLUGIN_DIR;
}

bool pg_daemon_lists_submit_plugin(struct pg_pool *pool, const char *name)
{
    pg_strings names = pg_split(pool, has_conf() ? slurm_conf.job_submit_plugins : NULL, ',');
    return pg_strings_have(names, name) ||
           pg_strings_have(names, pg_concat(pool, "job_submit/", name));
}

const char *pg_daemon_default_partition(void)
{
    return &default_part_name ? default_part_name : NULL;
}

bool pg_daemon_is_federated(void)
{
    return &fed_mgr_fed_rec && fed_mgr_fed_rec;
}

const char *pg_daemon_state_dir(struct pg_pool *pool)
{
    const char *state = has_conf() ? slurm_conf.state_save_location : NULL;
    return pg_path_join(pool, state ? state : PG_DATA_DIR, "pilotguard");
}

/*
 * slurmd does not tell a plugin its node's name, so %n cannot be filled in. With that or %h in
 * SlurmdSpoolDir, the folder lies above the first of them, and is named after the host.
 */
const char *pg_daemon_spool_dir(struct pg_pool *pool)
{
    const char *spool =
        has_conf() && slurm_conf.slurmd_spooldir ? slurm_conf.slurmd_spooldir : PG_DATA_DIR;
    const char *variable = strchr(spool, '%');
    if (!variable)
        return pg_path_join(pool, spool, "pilotguard");
    char host[HOST_NAME_MAX + 1] = "";
    gethostname(host, HOST_NAME_MAX);
    const char *above =
        pg_path_folder(pool, pg_copy_bytes(pool, spool, (size_t)(variable + 1 - spool)));
    return pg_path_join(pool, above, pg_concat(pool, "pilotguard.", host));
}

static _Atomic pg_deadline hook_shows_control_until;

static time_t read_control_time(void)
{
    return &control_time ? __atomic_load_n(&control_time, __ATOMIC_RELAXED) : 1;
}

/*
 * From 23.11 on, a reconfigure that fails clears control_time, though the daemon stays in control.
 * A primary never becomes a standby, and a backup shows that it is none by running hooks.
 */
time_t pg_daemon_control_since(void)
{
    static _Atomic time_t last;
    time_t since = read_control_time();
    if (since)
        last = since;
    if (since || (last && &backup_inx && backup_inx == 0))
        return last;
    return pg_deadline_left_ms(hook_shows_control_until) ? last + !last : 0;
}

bool pg_daemon_is_standby(void)
{
    return &backup_inx && backup_inx != 0 && !pg_daemon_control_since();
}

void pg_daemon_note_hook(void)
{
    if (!read_control_time())
        hook_shows_control_until = pg_deadline_in(CONTROL_AFTER_HOOK_MS);
}

void pg_daemon_log(enum pg_log_level level, const char *line)
{
    static void (*const loggers[])(const char *, ...) = {
        [PG_LOG_ERROR] = slurm_error,
        [PG_LOG_INFO] = slurm_info,
        [PG_LOG_VERBOSE] = slurm_verbose,
        [PG_LOG_DEBUG] = slurm_debug,
    };
    loggers[level]("pilotguard: %s", line);
}
