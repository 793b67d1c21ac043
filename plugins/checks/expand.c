/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/expand.h"

#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/blame.h"
#include "checks/engine_run.h"
#include "checks/token/variable.h"
#include "core/credential_text.h"
#include "core/size_limits.h"
#include "core/template.h"

/* Facts between the expansion and its reader of the script. */
#define FACT_NAME "name"
#define FACT_VALUE "value"
#define FACT_DOUBT "doubt"

struct expansion {
    struct pg_pool *pool;
    struct pg_launch *launch;
    struct pg_template_values values;
    pg_findings *findings;
    const char *program; /* whose arguments are being filled in, which may hold a password */
    pg_pairs doubts;     /* for each script:NAME that has been read; "" for none */
    size_t unjudged;     /* how many templates only a run can fill in */
};

static pg_pairs words_of(struct pg_pool *pool, const struct pg_launch *launch,
                         const struct pg_tag *tag)
{
    pg_pairs words = {0};
    pg_pairs_add(pool, &words, "name", tag->name ? tag->name : launch->job->name);
    pg_pairs_add(pool, &words, "user", launch->user.name);
    pg_pairs_add(pool, &words, "home", launch->user.home);
    pg_pairs_add(pool, &words, "work_dir", launch->job->work_dir);
    pg_pairs_add_number(pool, &words, "uid", launch->user.uid);
    pg_pairs_add_number(pool, &words, "job_id", launch->job->job_id);
    PG_EACH (capture, tag->captures)
        PG_PUSH(pool, &words, *capture);
    return words;
}

static void tell_variable(struct pg_check *check)
{
    struct pg_script_variable variable =
        pg_script_variable_read(check, pg_pairs_get(check->facts, FACT_NAME));
    pg_pairs_add(check->pool, &check->facts, FACT_VALUE, variable.value ? variable.value : "");
    pg_pairs_add(check->pool, &check->facts, FACT_DOUBT, variable.doubt ? variable.doubt : "");
}

static bool is_batch(const struct pg_launch *launch)
{
    return !launch->is_step;
}

/* Root reads no script, so a check does it. A step has what its script exported. */
static void read_variable(struct expansion *expansion, const char *word)
{
    static const struct pg_check_row row = {"the scan of the script", tell_variable, is_batch,
                                            .as_user = true};
    struct pg_pool *pool = expansion->pool;
    const struct pg_launch *launch = expansion->launch;
    const char *name = pg_after(word, PG_SCRIPT_PREFIX);
    struct pg_launch_result result = {0};
    pg_pairs_add(pool, &result.facts, FACT_NAME, name);
    pg_engine_run_checks(pool, &row, 1, launch, &result);
    const char *value = launch->is_step ? pg_env_get(launch->job->environment, name)
                                        : pg_pairs_get(result.facts, FACT_VALUE);
    const char *doubt = pg_pairs_get(result.facts, FACT_DOUBT);
    if (launch->is_admitted && !value)
        doubt = "the script has not exported it";
    else if (!doubt)
        doubt = result.findings.count ? result.findings.items[0].message : "";
    if (!pg_empty(value))
        pg_pairs_add(pool, &expansion->values.words, word, value);
    pg_pairs_add(pool, &expansion->doubts, word, doubt);
}

/* Reads the template's variables from the script. Returns why only a run can tell one, or NULL. */
static const char *read_script(struct expansion *expansion, const char *template)
{
    pg_strings words = {0};
    struct pg_error ignored;
    if (pg_template_reads_script(template))
        pg_template_words(expansion->pool, template, &words, &ignored);
    PG_EACH (word, words) {
        if (pg_after(*word, PG_SCRIPT_PREFIX) && !pg_pairs_get(expansion->doubts, *word))
            read_variable(expansion, *word);
        if (!pg_empty(pg_pairs_get(expansion->doubts, *word)))
            return pg_pairs_get(expansion->doubts, *word);
    }
    return NULL;
}

static const char *shown(const struct expansion *expansion, const char *template)
{
    if (expansion->program)
        return pg_concat(expansion->pool, "an argument of ", expansion->program);
    return pg_credential_find(template) ? "a value that holds a credential" : template;
}

static void report_failure(struct expansion *expansion, const char *template,
                           enum pg_reason_id reason, const char *cause)
{
    const struct pg_launch *launch = expansion->launch;
    pg_add_finding(expansion->pool, expansion->findings, reason, "cannot fill in %s on %s: %s",
                   shown(expansion, template), launch->node, cause)
        ->remedy =
        pg_format(expansion->pool, "Submit the job with a usable value, or change profile \"%s\".",
                  launch->profile->name);
}

/* A job must not escape the state or the site's own test by hiding a value: OnUnknown= decides. */
static void report_doubt(struct expansion *expansion, const char *template,
                         enum pg_reason_id reason, const char *doubt)
{
    expansion->unjudged++;
    if (expansion->launch->is_admitted)
        return;
    if (reason == PG_STATE_UNKNOWN || reason == PG_SITE_CHECK)
        report_failure(expansion, template, reason == PG_SITE_CHECK ? PG_CHECK_FAILED : reason,
                       doubt);
    else
        pg_add_unjudged(expansion->pool, expansion->findings, shown(expansion, template), doubt);
}

static bool is_relative_to_script(const char *template, const char *value, enum pg_template_use use,
                                  enum pg_reason_id reason)
{
    bool is_name = reason == PG_UNREACHABLE || reason == PG_COMMAND_MISSING;
    return use == PG_USE_PATH && !is_name && pg_after(template, "{" PG_SCRIPT_PREFIX) &&
           *value != '/' && !strstr(value, "://");
}

/*
 * NULL for no template, and for one that fails, which is a finding. Messages quote the result, so
 * it may hold a credential only as a program's argument, which they hide.
 */
static const char *expand(struct expansion *expansion, const char *template,
                          enum pg_template_use use, enum pg_reason_id reason)
{
    if (!template)
        return NULL;
    const char *doubt = read_script(expansion, template);
    if (doubt) {
        report_doubt(expansion, template, reason, doubt);
        return NULL;
    }
    struct pg_error error;
    const char *value =
        pg_template_expand(expansion->pool, template, &expansion->values, use, &error);
    if (value && pg_blame_declares(expansion->pool, expansion->launch, template))
        PG_PUSH(expansion->pool, &expansion->launch->declared, value);
    if (!value)
        report_failure(expansion, template, reason, error.message);
    else if (use != PG_USE_ARGUMENT && pg_credential_find(value))
        report_failure(expansion, template, reason,
                       reason == PG_TOKEN_MISSING
                           ? PG_TOKEN_AS_PATH
                           : "a credential itself stands where a path or a name belongs");
    else if (is_relative_to_script(template, value, use, reason))
        report_doubt(expansion, template, reason, PG_RELATIVE_DOUBT);
    else
        return value;
    return NULL;
}

static pg_strings expand_all(struct expansion *expansion, pg_strings templates,
                             enum pg_template_use use, enum pg_reason_id reason)
{
    pg_strings values = {0};
    PG_EACH (template, templates) {
        const char *value = expand(expansion, *template, use, reason);
        if (value)
            PG_PUSH(expansion->pool, &values, value);
    }
    return values;
}

/* A variable that cannot be built is left unset; the checks that follow see the result. */
static void set_variables(struct expansion *expansion, pg_pairs *environment)
{
    struct pg_pool *pool = expansion->pool;
    pg_pairs edits = {0};
    size_t total_bytes = 0;
    PG_EACH (assignment, expansion->launch->profile->set_env) {
        const char *equals = strchr(*assignment, '=');
        const char *name = pg_copy_bytes(pool, *assignment, (size_t)(equals - *assignment));
        struct pg_error error;
        const char *doubt = read_script(expansion, equals + 1);
        if (doubt && expansion->launch->is_admitted)
            continue;
        const char *value =
            pg_template_expand(pool, equals + 1, &expansion->values, PG_USE_TEXT, &error);
        struct pg_pair edit = {pg_concat(pool, PG_EDIT_ENV, name), value};
        if (!value || !pg_size_count_edit(pool, edit, &total_bytes, &error)) {
            pg_add_finding(pool, expansion->findings, PG_VARIABLE_UNSET, "%s is not set: %s", name,
                           doubt ? doubt : error.message);
            continue;
        }
        pg_pairs_add(pool, environment, name, value);
        PG_PUSH(pool, &edits, edit);
    }
    struct pg_job *job = PG_NEW(pool, struct pg_job);
    struct pg_error error;
    *job = *expansion->launch->job;
    pg_job_edit(pool, job, edits, &error);
    expansion->launch->job = job;
    expansion->values.environment = job->environment;
}

/* Only the template can name a variable. A job's value that reads like one is a relative path. */
static const char *expand_token_source(struct expansion *expansion, const char *template)
{
    const char *source = expand(expansion, template, PG_USE_PATH, PG_TOKEN_MISSING);
    if (pg_token_variable_name(template) || !pg_token_variable_name(source))
        return source;
    const char *folder = expansion->launch->job->work_dir;
    return pg_path_join(expansion->pool, pg_empty(folder) ? "." : folder, source);
}

/*
 * Token= is a list of places to try, so one that cannot be built counts only if none can. Beside
 * one that only a run can tell, the others prove nothing.
 */
static void expand_tokens(struct expansion *expansion)
{
    struct pg_launch *launch = expansion->launch;
    size_t findings_before = expansion->findings->count;
    launch->tokens = (pg_strings){0};
    PG_EACH (template, launch->profile->token) {
        size_t own_findings = expansion->findings->count;
        size_t unjudged = expansion->unjudged;
        const char *source = expand_token_source(expansion, *template);
        if (expansion->unjudged > unjudged) {
            pg_findings *findings = expansion->findings;
            if (findings->count > own_findings)
                findings->items[findings_before++] = findings->items[own_findings];
            findings->count = findings_before;
            launch->tokens.count = 0;
            return;
        }
        if (source)
            PG_PUSH(expansion->pool, &launch->tokens, source);
    }
    if (launch->tokens.count)
        expansion->findings->count = findings_before;
}

/* The access is spelt out before expansion, so that no capture can be taken for it. */
static void expand_binds(struct expansion *expansion)
{
    pg_strings templates = {0};
    PG_EACH (bind, expansion->launch->profile->bind) {
        bool has_access = pg_ends_with(*bind, ":rw") || pg_ends_with(*bind, ":ro");
        bool ends_in_value = pg_ends_with(*bind, "}");
        PG_PUSH(expansion->pool, &templates,
                has_access || !ends_in_value ? *bind : pg_format(expansion->pool, "%s:ro", *bind));
    }
    expansion->launch->binds = expand_all(expansion, templates, PG_USE_PATH, PG_BIND_MISSING);
}

/* None if a word cannot be filled in. The program counts as declared only if all of them are. */
static pg_strings expand_command(struct expansion *expansion, const char *line,
                                 enum pg_reason_id reason)
{
    struct pg_launch *launch = expansion->launch;
    pg_strings words = pg_split(expansion->pool, line, ' ');
    size_t declared_before = launch->declared.count;
    expansion->program = words.count ? words.items[0] : NULL;
    pg_strings argv = expand_all(expansion, words, PG_USE_ARGUMENT, reason);
    expansion->program = NULL;
    if (launch->declared.count != declared_before + words.count)
        launch->declared.count = declared_before;
    return argv.count == words.count ? argv : (pg_strings){0};
}

static void expand_site_tests(struct expansion *expansion)
{
    struct pg_launch *launch = expansion->launch;
    PG_EACH (line, launch->profile->check) {
        pg_strings argv = expand_command(expansion, *line, PG_SITE_CHECK);
        if (!argv.count)
            continue;
        PG_PUSH(expansion->pool, &launch->site_tests, argv);
        PG_PUSH(expansion->pool, &launch->site_programs, argv.items[0]);
    }
}

static void add_job_paths(struct expansion *expansion, pg_strings *list, pg_strings paths)
{
    const char *folder = expansion->launch->job->work_dir;
    PG_EACH (path, paths)
        PG_PUSH(expansion->pool, list,
                pg_after(*path, "env:") || !folder ? *path
                                                   : pg_path_join(expansion->pool, folder, *path));
}

/* Leaves state_key NULL unless all of the source could be built. */
static void expand_state(struct expansion *expansion)
{
    struct pg_launch *launch = expansion->launch;
    const struct pg_profile *profile = launch->profile;
    size_t findings_before = expansion->findings->count;
    const char *key = expand(expansion, profile->state_key, PG_USE_WORD, PG_STATE_UNKNOWN);
    if (!key)
        return;
    if (profile->state == PG_STATE_COMMAND) {
        launch->state_command = expand_command(expansion, profile->state_source, PG_STATE_UNKNOWN);
        launch->state_source = pg_join(expansion->pool, launch->state_command, " ");
    } else {
        launch->state_source =
            expand(expansion, profile->state_source, PG_USE_PATH, PG_STATE_UNKNOWN);
    }
    if (expansion->findings->count == findings_before)
        launch->state_key = key;
}

void pg_launch_expand(struct pg_pool *pool, struct pg_launch *launch, const struct pg_tag *tag,
                      struct pg_launch_result *outcome)
{
    const struct pg_profile *profile = launch->profile;
    struct expansion expansion = {pool,
                                  launch,
                                  {words_of(pool, launch, tag), launch->job->environment},
                                  .findings = &outcome->findings};
    set_variables(&expansion, &outcome->environment);
    expand_tokens(&expansion);
    if (!launch->is_admitted) {
        launch->bearer_token = expand_token_source(&expansion, profile->bearer_token);
        launch->proxy = expand(&expansion, profile->proxy, PG_USE_PATH, PG_PROXY_MISSING);
    }
    expand_binds(&expansion);
    add_job_paths(&expansion, &launch->job_tokens, tag->tokens);
    add_job_paths(&expansion, &launch->binds, tag->binds);
    launch->spaces = expand_all(&expansion, profile->space, PG_USE_PATH, PG_SPACE_LOW);
    launch->mounts = expand_all(&expansion, profile->mount, PG_USE_PATH, PG_MOUNT_MISSING);
    launch->addresses = expand_all(&expansion, profile->reach, PG_USE_PATH, PG_UNREACHABLE);
    PG_EACH (address, tag->addresses)
        PG_PUSH(pool, &launch->addresses, *address);
    expand_site_tests(&expansion);
    launch->image = expand(&expansion, profile->image, PG_USE_PATH, PG_IMAGE_MISSING);
    if (launch->image || !profile->image) {
        launch->commands =
            expand_all(&expansion, profile->require_command, PG_USE_PATH, PG_COMMAND_MISSING);
        launch->tries_image =
            profile->try_image == PG_TRY_IMAGE_YES && (launch->image || !launch->is_step);
    }
    if (!launch->is_step)
        expand_state(&expansion);
}
