/* SPDX-License-Identifier: GPL-2.0-or-later */
/* JobSubmitLua: does it load, can this Slurm's plugin be contained, and does it run just once? */
#include <unistd.h>

#include "base/path.h"
#include "cli/check/audit.h"
#include "cli/check/elf.h"
#include "cli/policy/job_submit_lua.h"
#include "job_submit_lua/files.h"
#include "job_submit_lua/library.h"
#include "os/file.h"
#include "slurm/client/installed.h"

#define LARGEST_PROGRAM (256 * PG_MIB)

static bool is_slurms_script(const struct pg_audit *audit)
{
    return pg_file_is_same(audit->config->job_submit_lua.script, audit->slurms_script);
}

static void check_place(struct pg_audit *audit)
{
    const char *script = audit->config->job_submit_lua.script;
    if (pg_audit_lists(audit, "jobsubmitplugins", "lua") ||
        pg_audit_lists(audit, "jobsubmitplugins", "job_submit/lua")) {
        if (pg_job_submit_lua_files_are_alike(script, audit->slurms_script))
            pg_audit_find(audit, PG_FAULT_JOB_SUBMIT_LUA_TWICE,
                          "JobSubmitPlugins still has lua, so Slurm runs %s, and no worker does",
                          script);
    } else if (audit->is_live && access(script, R_OK) == 0 && !is_slurms_script(audit)) {
        pg_audit_find(
            audit, PG_FAULT_JOB_SUBMIT_LUA_NO_FALLBACK,
            "if a release of Slurm cannot be contained, its own plugin would run only %s, "
            "which is not %s",
            audit->slurms_script, script);
    }
}

static bool exports(struct pg_file file, const char *name)
{
    return file.bytes && pg_elf_exports(file.bytes, file.length, name);
}

/* The first of the names that the controller's side needs and would not find; or NULL. */
static const char *missing_in_daemon(struct pg_audit *audit)
{
    struct pg_pool *pool = audit->pool;
    const char *program = pg_installed_program(pool, "slurmctld");
    struct pg_error error;
    const char *plugin = pg_job_submit_lua_library_find(
        pool, pg_installed_plugin_dir(pool, audit->slurm_conf), &error);
    struct pg_file daemon = {0};
    struct pg_file common = {0};
    if (!program || !plugin || !pg_file_read(pool, program, LARGEST_PROGRAM, &daemon, &error) ||
        !exports(daemon, "main"))
        return NULL;
    pg_file_read(pool,
                 pg_path_join(pool, pg_path_folder(pool, plugin), PG_JOB_SUBMIT_LUA_COMMON_LIBRARY),
                 LARGEST_PROGRAM, &common, &error);
    for (size_t i = 0; i < pg_job_submit_lua_daemon_symbol_count; i++) {
        const char *name = pg_job_submit_lua_daemon_symbols[i].name;
        if (!exports(daemon, name) && !exports(common, name))
            return name;
    }
    return NULL;
}

static void report_uncontained(struct pg_audit *audit, const char *cause)
{
    pg_audit_find(audit, PG_FAULT_JOB_SUBMIT_LUA_UNCONTAINED, "%s %s, because %s",
                  audit->config->job_submit_lua.script,
                  is_slurms_script(audit) ? "would run inside slurmctld" : "could not run", cause);
}

/* Its top level runs, so it must not have more rights than it has under slurmctld. */
static bool drop_root(struct pg_audit *audit)
{
    return geteuid() != 0 || !audit->is_controller || !audit->slurm_user ||
           pg_audit_become(audit, audit->slurm_user);
}

static void check_script(struct pg_audit *audit, const void *subject)
{
    (void)subject;
    if (audit->slurm_conf_path)
        check_place(audit);
    const char *missing = missing_in_daemon(audit);
    if (missing)
        report_uncontained(audit, pg_format(audit->pool, "slurmctld lacks %s", missing));
    struct pg_job_submit_lua_script script = {audit->config->job_submit_lua, .is_quiet = true};
    if (!drop_root(audit)) {
        pg_audit_find(audit, PG_FAULT_NOT_CHECKED, "%s was not loaded", script.settings.script);
        return;
    }
    pg_findings mistakes = {0};
    struct pg_job_submit_lua_reply reply =
        pg_job_submit_lua_script_lint(audit->pool, &script, &mistakes);
    if (reply.fault == PG_JOB_SUBMIT_LUA_UNSUPPORTED)
        report_uncontained(audit, reply.text);
    else if (reply.fault)
        pg_audit_find(audit, PG_FAULT_JOB_SUBMIT_LUA_BROKEN, "JobSubmitLua does not load: %s",
                      reply.text);
    PG_EACH (mistake, mistakes)
        pg_audit_find(audit, PG_FAULT_JOB_SUBMIT_LUA_MISTAKE, "%s", mistake->message);
}

void pg_audit_job_submit_lua(struct pg_audit *audit)
{
    const char *script = audit->config->job_submit_lua.script;
    if (!script)
        return;
    pg_audit_note(audit, "job_submit_lua", script);
    /* Nodes and login hosts need neither the script nor Slurm's Lua plugin. */
    if (audit->is_controller || !audit->is_live)
        pg_audit_in_worker(audit, script, check_script, NULL);
}
