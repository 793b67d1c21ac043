/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/token/variable.h"

#include <string.h>

#include "base/text.h"
#include "checks/scan/expanded.h"
#include "checks/scan/scan.h"
#include "core/credential_text.h"

#define UNREAD "the script could not be read"
#define NOT_FOLLOWED "the script may set it in a way that the scan does not follow"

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

/* As in `--env NAME=...`. */
static bool has_unseen_assignment(struct pg_pool *pool, const char *script,
                                  const struct pg_scan *scan, const char *name)
{
    return count_occurrences(script, pg_concat(pool, name, "=")) > scan->values.count;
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

    /* Beside a value of the script's, an unseen assignment mostly just hands that on. */
    bool is_set_unseen = variable->values.count == job_values &&
                         has_unseen_assignment(pool, job->script, &scan, variable->name);
    if (!job->script && !check->launch->is_step)
        variable->doubt = UNREAD;
    else if (unread_code_may_set(&scan) || is_set_unseen ||
             container_gets_other_value(pool, job->script, variable->name) ||
             scan.values.count == PG_SCAN_MOST)
        variable->doubt = NOT_FOLLOWED;
    else if (!variable->values.count)
        variable->absence = pg_format(pool, "the job's script gives %s no value", variable->name);
}

static const char *doubt_of_one_value(struct pg_pool *pool, const char *script,
                                      const struct pg_scan *scan,
                                      const struct pg_token_variable *assigned)
{
    bool ends_known = scan->final_value && !pg_has_hole(scan->final_value);
    if (assigned->doubt)
        return assigned->doubt;
    if (((scan->has_unread_code || scan->stop_cause) && !ends_known) ||
        scan->values.count == PG_SCAN_MOST ||
        container_gets_other_value(pool, script, assigned->name) ||
        (!assigned->values.count && has_unseen_assignment(pool, script, scan, assigned->name)))
        return NOT_FOLLOWED;
    PG_EACH (each, assigned->values)
        if (!pg_equal(each->value, assigned->values.items[0].value) ||
            (scan->may_use_job_value && !ends_known))
            return "its value depends on the way that the script takes";
    return NULL;
}

struct pg_script_variable pg_script_variable_read(struct pg_check *check, const char *name)
{
    const struct pg_job *job = check->launch->job;
    if (!job->script && !check->launch->is_step)
        return (struct pg_script_variable){.doubt = UNREAD};
    struct pg_scan scan =
        pg_scan_job_with(check->pool, job, (struct pg_scan_extras){.variable = name});
    struct pg_token_variable assigned = {.name = name};
    take_assignments(check, &scan, &assigned);
    const char *doubt = doubt_of_one_value(check->pool, job->script, &scan, &assigned);
    if (doubt)
        return (struct pg_script_variable){.doubt = doubt};
    const char *value = scan.may_use_job_value ? pg_env_get(job->environment, name) : NULL;
    if (assigned.values.count)
        value = assigned.values.items[0].value;
    return (struct pg_script_variable){.value = pg_empty(value) ? NULL : value};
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

struct pg_finding *pg_add_unjudged(struct pg_pool *pool, pg_findings *findings, const char *what,
                                   const char *doubt)
{
    struct pg_finding *finding =
        pg_add_finding(pool, findings, PG_CHECK_FAILED, "%s was not judged: %s", what, doubt);
    finding->severity = PG_WARNING;
    finding->remedy = "Nothing is needed. If that holds for all its pilots, take the key out of "
                      "the profile.";
    return finding;
}

bool pg_token_variable_apply_doubt(struct pg_check *check, const struct pg_token_variable *variable,
                                   pg_findings *findings)
{
    const struct pg_finding *fault = pg_findings_error(*findings);
    if (!variable->doubt || (variable->values.count && !fault))
        return false;
    *findings = (pg_findings){0};
    struct pg_finding *finding =
        pg_add_unjudged(check->pool, findings,
                        pg_concat(check->pool, "the token in ", variable->name), variable->doubt);
    if (fault)
        finding->detail = pg_format(check->pool, "If it gets no other value, %s.", fault->message);
    finding->remedy = "If the script reads it from a file, give the profile that file's path.";
    return true;
}
