/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/token/credential_file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "checks/path_lookup.h"
#include "checks/scan/written_paths.h"
#include "checks/token/variable.h"

#define MOST_BYTES PG_MIB

bool pg_credential_read(struct pg_check *check, const struct pg_credential_key *key,
                        const char *path, struct pg_file *file)
{
    struct pg_pool *pool = check->pool;
    const char *remedy =
        pg_format(pool, "Write it where the nodes look, or correct %s=.", key->name);
    int number = pg_path_stat(check, path, &file->status);
    struct pg_error error;
    if (number == ENOENT) {
        pg_path_report_missing(check, key->missing, path, remedy);
        return false;
    }
    if (pg_file_read(pool, path, MOST_BYTES, file, &error))
        return true;
    struct pg_finding *finding = pg_add_finding(pool, &check->findings, key->unreadable,
                                                "%s, on %s", error.message, check->launch->node);
    finding->remedy = pg_reasons[PG_TOKEN_UNREADABLE].remedy;
    pg_path_blame_mount(check, finding, path, number);
    return false;
}

/* Does the script name a program whose job is to get a token or a proxy? */
static bool is_fetched(const struct pg_job *job)
{
    static const char *const programs[] = {"htgettoken",      "oidc-token", "voms-proxy-init",
                                           "grid-proxy-init", "arcproxy",   "myproxy-logon"};
    for (size_t i = 0; job->script && i < PG_COUNT(programs); i++)
        if (strstr(job->script, programs[i]))
            return true;
    return false;
}

/* A proxy has no reasons of its own for this, but has these remedies. */
static bool is_about_mode(const struct pg_finding *fault)
{
    return fault->reason == &pg_reasons[PG_TOKEN_ACCESS] ||
           fault->reason == &pg_reasons[PG_TOKEN_UNREADABLE] ||
           fault->remedy == pg_reasons[PG_TOKEN_ACCESS].remedy ||
           fault->remedy == pg_reasons[PG_TOKEN_UNREADABLE].remedy;
}

static bool may_be_staged(struct pg_check *check, const char *path, bool is_scripts_choice,
                          const struct pg_finding *fault)
{
    const struct pg_job *job = check->launch->job;
    if (is_scripts_choice && is_fetched(job))
        return true;
    struct pg_scan scan = pg_scan_job(check->pool, job);
    if (is_scripts_choice && scan.has_unread_code && access(path, F_OK) < 0)
        return true;
    /* A chmod may be all that shows of a renewal, and no later pilot could make that. */
    return pg_written_stages(check, &scan, path, is_scripts_choice || is_about_mode(fault));
}

bool pg_credential_excuse_staging(struct pg_check *check, const char *path, bool is_scripts_choice,
                                  pg_findings *findings)
{
    /* The scan may wait for a mount, and a fault that stood meanwhile would refuse. */
    pg_findings found = *findings;
    *findings = (pg_findings){0};
    const struct pg_finding *fault = pg_findings_error(found);
    if (!fault || *path != '/' || !may_be_staged(check, path, is_scripts_choice, fault)) {
        *findings = found;
        return false;
    }
    pg_add_unjudged(check->pool, findings, path, "the script may have yet to put it there");
    return true;
}
