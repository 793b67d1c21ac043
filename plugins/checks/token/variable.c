/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/token/variable.h"

#include <string.h>

#include "base/text.h"
#include "checks/scan/expanded.h"
#include "checks/scan/scan.h"
#include "core/credential_text.h"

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
        if (!set->may_be_used || !*set->value)
            continue;
        if (!pg_has_hole(set->value))
            pg_pairs_add(pool, &variable->values,
                         pg_format(pool, "variable %s (script line %u)", variable->name, set->line),
                         set->value);
        else if (!variable->doubt)
            variable->doubt =
                pg_format(pool, "only a run can tell what line %u gives it", set->line);
    }
}

static size_t count_occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; text && (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* Is a container given the variable with any value but the script's own? */
static bool container_gets_other_value(struct pg_pool *pool, const char *script, const char *name)
{
    static const char *const prefixes[] = {"--env ", "--env=", "ENV_"};
    for (size_t i = 0; i < PG_COUNT(prefixes); i++) {
        const char *start = pg_format(pool, "%s%s=", prefixes[i], name);
        for (const char *at = script; at && (at = strstr(at, start));) {
            at += strlen(start);
            if (!pg_after(at + strspn(at, "\"${"), name))
                return true;
        }
    }
    return false;
}

/* A token that the script assigns after all its unread code is the one that it means to use. */
static bool unread_code_may_set(const struct pg_scan *scan)
{
    return scan->has_unread_code && !(scan->final_value && pg_credential_find(scan->final_value));
}

/* The job's own value comes first, so that a refusal is about the script's last. */
static void read_script(struct pg_check *check, struct pg_token_variable *variable)
{
    struct pg_pool *pool = check->pool;
    const struct pg_job *job = check->launch->job;
    struct pg_scan scan =
        pg_scan_job_with(pool, job, (struct pg_scan_extras){.variable = variable->name});
    if (scan.may_use_job_value && pg_env_get(job->environment, variable->name))
        read_environment(check, variable);
    size_t job_values = variable->values.count;
    take_assignments(check, &scan, variable);
    if (variable->doubt)
        return;

    /* As in `--env NAME=...`. Beside a value of the script's, that mostly just hands it on. */
    bool has_unseen_assignment =
        variable->values.count == job_values &&
        count_occurrences(job->script, pg_concat(pool, variable->name, "=")) > scan.values.count;
    if (!job->script && !check->launch->is_step)
        variable->doubt = "the script could not be read";
    else if (unread_code_may_set(&scan) || has_unseen_assignment ||
             container_gets_other_value(pool, job->script, variable->name) ||
             scan.values.count == PG_SCAN_MOST)
        variable->doubt = "the script may set it in a way that the scan does not follow";
    else if (!variable->values.count)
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

bool pg_token_variable_apply_doubt(struct pg_check *check, const struct pg_token_variable *variable,
                                   pg_findings *findings)
{
    const struct pg_finding *fault = pg_findings_error(*findings);
    if (!variable->doubt || (variable->values.count && !fault))
        return false;
    *findings = (pg_findings){0};
    struct pg_finding *finding =
        pg_add_finding(check->pool, findings, PG_CHECK_FAILED, "the token in %s was not judged: %s",
                       variable->name, variable->doubt);
    finding->severity = PG_WARNING;
    if (fault)
        finding->detail = pg_format(check->pool, "If it gets no other value, %s.", fault->message);
    finding->remedy = "If the script reads it from a file, give the profile that file's path.";
    return true;
}
