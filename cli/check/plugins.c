/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Would the installed Slurm find and accept each plugin, and are their workers there? */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "cli/check/audit.h"
#include "cli/check/elf.h"
#include "core/queue_protocol.h"
#include "os/file.h"
#include "os/worker.h"
#include "slurm/client/installed.h"

#define LARGEST_PLUGIN (64 * PG_MIB)

struct plugin {
    const char *note;
    const char *name; /* a path, or a file's name to look for in PluginDir */
    const char *harm; /* if it does not load */
    const char *in_other_series;
    bool is_needed; /* on this host */
};

static void check_not_writable(struct pg_audit *audit, const char *path)
{
    struct stat status;
    if (stat(path, &status) == 0 && status.st_mode & S_IWOTH)
        pg_audit_find(audit, PG_FAULT_FILE_UNSAFE, "%s is writable by anyone, and daemons run it",
                      path)
            ->remedy = "Install it again, and let only root write to it.";
}

/* The file is read, never loaded: one from another release might do anything. */
static bool would_load(struct pg_audit *audit, const struct plugin *plugin, const char *path,
                       uint32_t *built_for)
{
    struct pg_file file;
    struct pg_error error;
    if (!pg_file_read(audit->pool, path, LARGEST_PLUGIN, &file, &error))
        pg_audit_find(audit, PG_FAULT_PLUGIN_DAMAGED, "%s", error.message);
    else if (!pg_elf_number(file.bytes, file.length, "plugin_version", built_for))
        pg_audit_find(audit, PG_FAULT_PLUGIN_DAMAGED, "%s is not a Slurm plugin, so %s", path,
                      plugin->harm);
    else
        return true;
    return false;
}

static void check_series(struct pg_audit *audit, const struct plugin *plugin, const char *path,
                         uint32_t built_for)
{
    if (!PG_SAME_SERIES(built_for, audit->release))
        pg_audit_find(audit, PG_FAULT_PLUGIN_VERSION,
                      "%s was built for Slurm %s, but %s is installed, so %s", path,
                      pg_release_text(audit->pool, built_for),
                      pg_release_text(audit->pool, audit->release), plugin->in_other_series);
}

static void report_missing(struct pg_audit *audit, const struct plugin *plugin, const char *folders)
{
    struct pg_pool *pool = audit->pool;
    const char *where = *plugin->name == '/' ? "does not exist"
                                             : pg_format(pool, "is not in PluginDir=%s", folders);
    struct pg_finding *finding = pg_audit_find(audit, PG_FAULT_PLUGIN_MISSING, "%s %s, so %s",
                                               plugin->name, where, plugin->harm);
    finding->severity = plugin->is_needed ? PG_ERROR : PG_WARNING;
    const char *ours = pg_path_join(pool, PG_PLUGIN_DIR, pg_path_name(plugin->name));
    if (access(ours, F_OK) < 0)
        return;
    finding->remedy = pg_printable(
        pool, *plugin->name == '/'
                  ? pg_format(pool, "Name %s instead.", ours)
                  : pg_format(pool, "Set PluginDir=%s:%s in slurm.conf.", folders, PG_PLUGIN_DIR));
}

/* Slurm passes over a copy that it cannot load, if a later folder has one that it can. */
static bool look_for(struct pg_audit *audit, const struct plugin *plugin, const char *folders)
{
    size_t before = audit->findings.count;
    pg_strings list = pg_split(audit->pool, *plugin->name == '/' ? "/" : folders, ':');
    PG_EACH (folder, list) {
        const char *path = pg_path_join(audit->pool, *folder, plugin->name);
        uint32_t built_for;
        if (access(path, F_OK) == 0 && would_load(audit, plugin, path, &built_for)) {
            audit->findings.count = before;
            pg_audit_note(audit, plugin->note, path);
            check_series(audit, plugin, path, built_for);
            check_not_writable(audit, path);
            return true;
        }
    }
    return audit->findings.count > before;
}

static void check_job_submit(struct pg_audit *audit, const char *folders)
{
    const struct plugin plugin = {
        "job_submit_plugin", "job_submit_pilotguard.so",
        "slurmctld will not start with it in JobSubmitPlugins",
        audit->config && audit->config->job_submit_lua.script
            ? "once slurmctld restarts, no new pilot is guarded and JobSubmitLua is not contained"
            : "once slurmctld restarts, no new pilot is guarded",
        true};
    if (!look_for(audit, &plugin, folders) && audit->is_controller)
        report_missing(audit, &plugin, folders);
}

static void check_spank(struct pg_audit *audit, const struct pg_plugstack_line *line,
                        const char *folders)
{
    const struct plugin plugin = {"spank_plugin", line->plugin,
                                  pg_equal(line->keyword, "required")
                                      ? "slurmd, sbatch and srun fail on this host"
                                      : "no launch is checked on this host",
                                  "this host refuses pilots", audit->is_node};
    if (!look_for(audit, &plugin, folders))
        report_missing(audit, &plugin, folders);
}

static void check_worker(struct pg_audit *audit, const char *program, enum pg_severity severity,
                         const char *harm)
{
    const char *path = pg_worker_path(audit->pool, program);
    if (access(path, X_OK) == 0)
        check_not_writable(audit, path);
    else
        pg_audit_find(audit, PG_FAULT_WORKER_MISSING, "cannot run %s (%s), so %s", path,
                      strerror(errno), harm)
            ->severity = severity;
}

void pg_audit_plugins(struct pg_audit *audit)
{
    const char *folders = pg_installed_plugin_dir(audit->pool, audit->slurm_conf);
    check_job_submit(audit, folders);
    PG_EACH (line, audit->spank_lines)
        check_spank(audit, line, folders);

    check_worker(audit, "pilotguard-policy",
                 audit->config && audit->config->policy ? PG_ERROR : PG_WARNING,
                 "no policy can run");
    check_worker(audit, PG_QUEUE_PROGRAM, PG_WARNING, "the waiting pilots are not guarded");
    if (audit->is_node) {
        check_worker(audit, "pilotguard-launch", PG_ERROR, "no launch can be checked");
        check_worker(audit, "pilotguard-idle", PG_WARNING, "idle pilots go unnoticed");
    }
}
