/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard check: the configuration, the policy and the installation, before a restart. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "cli/check/audit.h"
#include "cli/commands.h"
#include "cli/table.h"

static const struct pg_pair summary[] = {
    {"config", "Configuration"},
    {"mode", "Mode"},
    {"policy", "Policy"},
    {"job_submit_lua", "JobSubmitLua"},
    {"data_dir", "DataDir"},
    {"claim_dir", "ClaimDir"},
    {"claim_dir_id", "ClaimDir's id"},
    {"slurm_conf", "slurm.conf"},
    {"slurm_release", "Slurm"},
    {"job_submit_plugin", "Controller plugin"},
    {"spank_plugin", "Node plugin"},
};

static void show_summary(struct pg_cli *cli, pg_pairs notes)
{
    struct pg_table table = {.pool = cli->pool, .alignment = "<<"};
    for (size_t i = 0; i < PG_COUNT(summary); i++) {
        const char *value = pg_pairs_get(notes, summary[i].key);
        json_object_set_new(cli->result, summary[i].key, pg_cli_string(cli, value));
        if (value) {
            pg_table_add(&table, PG_BOLD, "%s", summary[i].value);
            pg_table_add(&table, PG_PLAIN, "%s", value);
        }
    }
    pg_cli_print(cli, "%s\n", pg_table_text(&table));
}

static void show_profiles(struct pg_cli *cli, const struct pg_config *config)
{
    static const enum pg_colour colours[] = {
        [PG_MODE_ENFORCE] = PG_GREEN, [PG_MODE_OBSERVE] = PG_YELLOW, [PG_MODE_OFF] = PG_PLAIN};
    json_t *list = json_array();
    json_object_set_new(cli->result, "profiles", list);
    if (!config)
        return;
    struct pg_table table = {.pool = cli->pool, .alignment = "<<<"};
    pg_table_titles(&table, "PROFILE,MODE,DEFINED");
    PG_EACH (profile, config->profiles) {
        const char *mode = pg_mode_name(profile->mode);
        pg_table_add(&table, PG_PLAIN, "%s", profile->name);
        pg_table_add(&table, colours[profile->mode], "%s", mode);
        pg_table_add(&table, PG_PLAIN, "%s", profile->place);
        json_array_append_new(list, json_pack("{ss ss so}", "name", profile->name, "mode", mode,
                                              "defined", pg_cli_string(cli, profile->place)));
    }
    pg_cli_print(cli, "%s\n", pg_table_text(&table));
}

/* Returns how many there were. */
static size_t show_findings(struct pg_cli *cli, pg_findings findings, enum pg_severity severity)
{
    size_t count = 0;
    PG_EACH (finding, findings) {
        if (finding->severity == severity) {
            pg_cli_report(cli, finding);
            count++;
        }
    }
    return count;
}

static void show(struct pg_cli *cli, const struct pg_audit *audit)
{
    show_summary(cli, audit->notes);
    show_profiles(cli, audit->config);
    size_t errors = show_findings(cli, audit->findings, PG_ERROR);
    size_t warnings = show_findings(cli, audit->findings, PG_WARNING);
    show_findings(cli, audit->findings, PG_INFO);
    if (audit->findings.count)
        pg_cli_print(cli, "\n");
    if (errors || warnings)
        pg_cli_print(cli, "%zu error%s, %zu warning%s.\n", errors, errors == 1 ? "" : "s", warnings,
                     warnings == 1 ? "" : "s");
    else
        pg_cli_print(cli, "%s\n", pg_paint(cli->pool, PG_GREEN, "No fault found."));
}

/* False if there is nothing to judge: a named file is absent, or any is closed to this user. */
static bool audit_config(struct pg_cli *cli, struct pg_audit *audit)
{
    bool named = pg_cli_option(cli, "config");
    const char *path = pg_cli_config_path(cli);
    if (!named && !audit->is_controller && audit->node_config)
        path = audit->node_config;
    if (!pg_audit_config_answers(audit, path))
        return true;
    if (access(path, R_OK) < 0 && (named || errno != ENOENT))
        return pg_cli_fail(cli, "cannot read %s: %s", path, strerror(errno));
    pg_audit_config(audit, path);
    return true;
}

static void run(struct pg_cli *cli)
{
    struct pg_audit audit = {.pool = cli->pool,
                             .init = pg_cli_option(cli, "init"),
                             .allows_local = pg_cli_option(cli, "local")};
    if (audit.allows_local && !audit.init) {
        pg_cli_fail(cli, "--local needs --init");
        return;
    }
    pg_audit_host(&audit);
    if (!audit_config(cli, &audit))
        return;
    if (audit.config) {
        pg_audit_profiles(&audit);
        pg_audit_job_submit_lua(&audit);
        pg_audit_data_dir(&audit);
        pg_audit_state(&audit);
        pg_audit_claim_dir(&audit);
    }
    if (audit.slurm_conf_path) {
        pg_audit_wiring(&audit);
        pg_audit_delivery(&audit);
        pg_audit_plugins(&audit);
        pg_audit_requeue(&audit);
        pg_audit_access(&audit);
    }
    show(cli, &audit);
}

static const struct pg_option options[] = {
    {"init", NULL, "First make DataDir, and make and mark ClaimDir"},
    {"local", NULL, "Let --init mark a ClaimDir that is on this host's own disk"},
    {0},
};

const struct pg_command pg_command_check = {
    .name = "check",
    .summary = "Validate the configuration, the policy and the installation",
    .options = options,
    .run = run,
};
