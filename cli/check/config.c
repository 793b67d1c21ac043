/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard.conf and the policy: do they load, and would the daemons obey them? */
#include <errno.h>

#include "base/path.h"
#include "base/text.h"
#include "cli/check/audit.h"
#include "cli/policy/load.h"
#include "os/file.h"

static bool is_live(const struct pg_audit *audit)
{
    if (!audit->slurm_conf_path)
        return false;
    const char *folder = pg_path_folder(audit->pool, audit->slurm_conf_path);
    return pg_file_is_same(audit->config_path,
                           pg_path_join(audit->pool, folder, "pilotguard.conf")) ||
           pg_file_is_same(audit->config_path, audit->node_config);
}

/* pg_file_trusted also accepts a file that the caller owns, which a daemon would reject. */
static bool daemons_trust(const struct pg_audit *audit, const char *path, const struct stat *status,
                          struct pg_error *error)
{
    if (audit->is_live && status->st_uid != 0 && status->st_uid != audit->slurm_uid)
        return pg_fail(audit->pool, error, "%s belongs to uid %u, not to root or SlurmUser", path,
                       status->st_uid);
    return pg_file_trusted(audit->pool, path, status, audit->slurm_uid, error);
}

/* A draft gets its owner and group when it is installed, so those only warn. */
static bool admit_file(struct pg_audit *audit, const char *path)
{
    struct stat status;
    struct pg_error error;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return true;
    PG_PUSH(audit->pool, &audit->files, path);
    if (daemons_trust(audit, path, &status, &error))
        return true;
    pg_audit_find(audit, PG_FAULT_FILE_UNSAFE, "%s", error.message)->severity =
        audit->is_live || status.st_mode & S_IWOTH ? PG_ERROR : PG_WARNING;
    return false;
}

static void lint_policy(struct pg_audit *audit)
{
    const char *path = audit->config->policy;
    pg_audit_note(audit, "policy", path);
    /* Under the daemons' rule, so that the files which the policy reads are judged too. */
    struct pg_trust trust = {!admit_file(audit, path) || !audit->is_live, audit->slurm_uid};
    pg_findings findings = pg_policy_lint(audit->pool, audit->config, path, trust);
    PG_EACH (finding, findings)
        PG_PUSH(audit->pool, &audit->findings, *finding);
}

static const struct pg_config *parse(struct pg_pool *pool, const char *path,
                                     struct pg_fileset **sources, pg_strings *errors)
{
    *sources = pg_fileset_create(pool, (struct pg_trust){.anyone = true});
    return pg_config_parse(pool, &(*sources)->reader, path, errors);
}

static void compare_with_nodes(struct pg_audit *audit, const struct pg_fileset *ours)
{
    struct pg_fileset *theirs;
    pg_strings errors = {0};
    parse(audit->pool, audit->node_config, &theirs, &errors);
    if (!theirs->files.items[0].text)
        pg_audit_find(audit, PG_FAULT_CONFIG_DIFFERS, "%s: config=: %s",
                      audit->spank_lines.items[0].place, errors.items[0]);
    else if (pg_fileset_hash(theirs) != pg_fileset_hash(ours))
        pg_audit_find(audit, PG_FAULT_CONFIG_DIFFERS, "the nodes read %s, which differs from %s",
                      audit->node_config, audit->config_path);
}

static void read_everything(struct pg_audit *audit, const void *path)
{
    struct pg_fileset *sources;
    pg_strings errors = {0};
    const char *policy = parse(audit->pool, path, &sources, &errors)->policy;
    if (policy)
        sources->reader.read(&sources->reader, audit->pool, policy, &(struct pg_error){0});
}

bool pg_audit_config_answers(struct pg_audit *audit, const char *path)
{
    return pg_audit_in_worker(audit, pg_format(audit->pool, "%s, or a file that it names,", path),
                              read_everything, path);
}

static void report_missing(struct pg_audit *audit, const char *path)
{
    struct pg_finding *finding =
        pg_audit_find(audit, PG_FAULT_CONFIG_MISSING, "%s does not exist", path);
    if (!audit->slurm_conf_path || audit->is_controller)
        return;
    /* Whoever wrote config= meant the node to have the file. */
    finding->severity = audit->node_config ? PG_WARNING : PG_INFO;
    finding->remedy = "This host checks pilots from what they carry. It needs the file only for "
                      "State=, ClaimDir= and pilot_launch.";
}

void pg_audit_config(struct pg_audit *audit, const char *path)
{
    struct pg_fileset *sources;
    pg_strings errors = {0};
    const struct pg_config *config = parse(audit->pool, path, &sources, &errors);
    audit->config_path = path;
    audit->is_live = is_live(audit);
    pg_audit_note(audit, "config", path);
    if (sources->files.items[0].error.number == ENOENT) {
        report_missing(audit, path);
        return;
    }
    if (pg_equal(sources->files.items[0].text, ""))
        pg_audit_find(audit, PG_FAULT_CONFIG_EMPTY,
                      "%s is empty, so the daemons keep the last good version, if they have one",
                      path);
    PG_EACH (error, errors)
        pg_audit_find(audit, PG_FAULT_CONFIG_INVALID, "%s", *error);
    PG_EACH (source, sources->files)
        admit_file(audit, source->path);
    if (errors.count)
        return;

    audit->config = config;
    pg_audit_note(audit, "mode", pg_mode_name(config->mode));
    if (audit->is_live && audit->node_config)
        compare_with_nodes(audit, sources);
    if (config->policy)
        lint_policy(audit);
}
