/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/token/variable.h"

#include <string.h>

#include "base/text.h"
#include "checks/scan/expanded.h"
#include "checks/scan/scan.h"

static void read_environment(struct pg_check *check, struct pg_token_variable *variable)
{
    const char *value = pg_env_get(check->launch->job->environment, variable->name);
    if (value)
        pg_pairs_add(check->pool, &variable->values,
                     pg_format(check->pool, "variable %s", variable->name), value);
    else
        variable->absence =
            pg_format(check->pool, "%s is not set in the job's environment", variable->name);
}

static void take_assignments(struct pg_check *check, const struct pg_scan *scan,
                             struct pg_token_variable *variable)
{
    struct pg_pool *pool = check->pool;
    PG_EACH (set, scan->values) {
        if (pg_has_hole(set->value)) {
            variable->doubt =
                pg_format(pool, "only a run can tell what line %u gives it", set->line);
            variable->values.count = 0;
            return;
        }
        if (*set->value)
            pg_pairs_add(pool, &variable->values,
                         pg_format(pool, "variable %s (script line %u)", variable->name, set->line),
                         set->value);
    }
}

/* A script that assigns nothing to it has the job's own value. */
static void read_script(struct pg_check *check, struct pg_token_variable *variable)
{
    struct pg_pool *pool = check->pool;
    const struct pg_job *job = check->launch->job;
    struct pg_scan scan =
        pg_scan_job_with(pool, job, (struct pg_scan_extras){.variable = variable->name});
    take_assignments(check, &scan, variable);
    if (variable->values.count || variable->doubt)
        return;
    if (!job->script && !check->launch->is_step)
        variable->doubt = "the script could not be read";
    else if (scan.has_unread_code || (!scan.values.count && job->script &&
                                      strstr(job->script, pg_concat(pool, variable->name, "="))))
        variable->doubt = "the script may set it in a way that the scan does not follow";
    else if (!scan.values.count && pg_env_get(job->environment, variable->name))
        read_environment(check, variable);
    else
        variable->absence = pg_format(pool, "the job's script gives %s no value", variable->name);
}

const char *pg_token_variable_name(const char *source)
{
    const char *name = pg_after(source, "script:");
    return name ? name : pg_after(source, "env:");
}

bool pg_token_variable_read(struct pg_check *check, const char *source,
                            struct pg_token_variable *variable)
{
    *variable = (struct pg_token_variable){.name = pg_token_variable_name(source)};
    if (pg_after(source, "script:"))
        read_script(check, variable);
    else if (variable->name)
        read_environment(check, variable);
    return variable->name;
}

void pg_token_variable_warn(struct pg_check *check, const struct pg_token_variable *variable,
                            pg_findings *findings)
{
    struct pg_finding *finding =
        pg_find(check->pool, findings, PG_CHECK_FAILED, "the token in %s was not judged: %s",
                variable->name, variable->doubt);
    finding->severity = PG_WARNING;
    finding->remedy = "If the script reads it from a file, give the profile that file's path.";
}
