/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds a pilot's tokens where HTCondor would, and takes the first of a list that is usable. */
#include "checks/token/token.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/path_lookup.h"
#include "checks/token/credential_file.h"
#include "checks/token/variable.h"
#include "core/credential_text.h"
#include "core/template.h"
#include "core/verdict.h"

#define MOST_BYTES PG_MIB /* of one file */
#define MOST_FILES 1000
#define MOST_FOLDER_BYTES (2 * PG_MIB)

/* HTCondor's default LOCAL_CONFIG_DIR_EXCLUDE_REGEXP. */
static bool is_skipped(const char *name)
{
    static const char *const endings[] = {
        "~", ".sh", ".py", ".pl", ".rpmsave", ".rpmnew", ".dpkg-old", ".dpkg-dist", ".cfsaved"};
    for (size_t i = 0; i < PG_COUNT(endings); i++)
        if (pg_ends_with(name, endings[i]))
            return true;
    return *name == '.' || *name == '#';
}

/* By bytes, except that a pilot's startd tries the token that was made for it first. */
static int compare_names(const void *one, const void *other)
{
    static const char own[] = "startd_auto_generated_token";
    const char *left = *(const char *const *)one;
    const char *right = *(const char *const *)other;
    int precedence = (strcasecmp(right, own) == 0) - (strcasecmp(left, own) == 0);
    return precedence ? precedence : strcmp(left, right);
}

/* The names in HTCondor's order; none, with a note, if they cannot all be listed. */
static pg_strings list_folder(struct pg_idtoken_choice *choice, const char *path)
{
    pg_strings names = {0};
    DIR *folder = opendir(path);
    if (!folder) {
        pg_idtoken_note(choice, PG_MISS_UNREADABLE, "cannot list %s: %s", path, strerror(errno));
        return names;
    }
    for (struct dirent *entry; names.count <= MOST_FILES && (entry = readdir(folder));)
        if (entry->d_type != DT_DIR)
            PG_PUSH(choice->pool, &names, pg_copy(choice->pool, entry->d_name));
    closedir(folder);

    if (names.count > MOST_FILES) {
        pg_idtoken_note(choice, PG_MISS_UNREADABLE, "%s holds more than the limit of %d files",
                        path, MOST_FILES);
        return (pg_strings){0};
    }
    PG_SORT(names, compare_names);
    return names;
}

/* Returns the number of bytes read. */
static size_t offer_file(struct pg_check *check, struct pg_idtoken_choice *choice, const char *path)
{
    struct pg_file file = {0};
    struct pg_error error;
    if (pg_file_read(check->pool, path, MOST_BYTES, &file, &error))
        pg_idtoken_offer(choice, path, &file);
    else if (error.number != EISDIR)
        pg_idtoken_note(choice, PG_MISS_UNREADABLE, "%s", error.message);
    return file.length;
}

static void offer_folder(struct pg_check *check, struct pg_idtoken_choice *choice, const char *path)
{
    pg_strings names = list_folder(choice, path);
    size_t bytes = 0;
    for (size_t i = 0; i < names.count && !choice->settled; i++) {
        const char *file = pg_path_join(check->pool, path, names.items[i]);
        if (bytes > MOST_FOLDER_BYTES)
            pg_idtoken_note(choice, PG_MISS_UNREADABLE, "%s holds more than the limit of %zu MiB",
                            path, MOST_FOLDER_BYTES / PG_MIB);
        else if (is_skipped(names.items[i]))
            pg_idtoken_note(choice, PG_MISS_NAME, "HTCondor skips %s because of its name", file);
        else
            bytes += offer_file(check, choice, file);
    }
    if (choice->miss == PG_MISS_NONE)
        choice->miss_message = pg_format(check->pool, "%s is a folder with no file in it", path);
}

/* Returns 0, or the errno of looking the path up. */
static int offer_path(struct pg_check *check, struct pg_idtoken_choice *choice, const char *path)
{
    struct stat status;
    int number = pg_path_stat(check, path, &status);
    if (number == 0 && S_ISDIR(status.st_mode))
        offer_folder(check, choice, path);
    else if (number != ENOENT)
        offer_file(check, choice, path);
    return number;
}

/* A source once it has been judged. */
struct attempt {
    const char *path; /* NULL for a variable */
    bool absent;      /* and not reported yet: the search is spared if another source works */
    const struct pg_idtoken *token;
    pg_findings findings;
};

static struct pg_idtoken_choice begin_choice(const struct pg_check *check)
{
    const struct pg_launch *launch = check->launch;
    return (struct pg_idtoken_choice){.pool = check->pool,
                                      .profile = launch->profile,
                                      .reader = launch->user.uid,
                                      .now = launch->now,
                                      .end_time = launch->end_time};
}

static struct attempt try_absence(const struct pg_check *check, const char *message)
{
    struct attempt attempt = {0};
    pg_add_finding(check->pool, &attempt.findings, PG_TOKEN_MISSING, "%s", message);
    return attempt;
}

static struct attempt try_value(const struct pg_check *check, const char *source, const char *name,
                                struct pg_pair value)
{
    struct pg_idtoken_choice choice = begin_choice(check);
    struct attempt attempt = {0};
    if (*value.value != '/')
        pg_idtoken_offer(&choice, value.key,
                         &(struct pg_file){.bytes = pg_copy(check->pool, value.value),
                                           .length = strlen(value.value)});
    else
        pg_idtoken_note(
            &choice, PG_MISS_DAMAGE, "%s holds a path, not a token: use %s for that", value.key,
            pg_after(source, "env:") ? pg_format(check->pool, "{env:%s}", name) : "Token=PATH");
    attempt.token = pg_idtoken_verdict(&choice, &attempt.findings);
    return attempt;
}

/* Which of a script's values is used may depend on a branch, so one good one is enough. */
static struct attempt try_variable(struct pg_check *check, const char *source,
                                   const struct pg_token_variable *variable)
{
    struct attempt attempt = {0};
    if (variable->absence)
        return try_absence(check, variable->absence);
    PG_EACH (value, variable->values) {
        attempt = try_value(check, source, variable->name, *value);
        if (!pg_findings_error(attempt.findings))
            break;
    }
    if (pg_token_variable_apply_doubt(check, variable, &attempt.findings))
        attempt.token = NULL;
    return attempt;
}

static struct attempt try_path(struct pg_check *check, const char *path)
{
    struct pg_idtoken_choice choice = begin_choice(check);
    int number = offer_path(check, &choice, path);
    struct attempt attempt = {.path = path, .absent = number == ENOENT};
    if (!attempt.absent)
        attempt.token = pg_idtoken_verdict(&choice, &attempt.findings);
    if (number && attempt.findings.count)
        pg_path_blame_mount(check, attempt.findings.items, path, number);
    return attempt;
}

static bool script_names_token(const struct pg_profile *profile)
{
    PG_EACH (template, profile->token)
        if (pg_template_reads_script(*template))
            return true;
    return false;
}

/* Turns a failure into a warning if the script has yet to write its file. */
static bool excuse_staging(struct pg_check *check, struct attempt *failure)
{
    pg_findings findings =
        failure->absent ? try_absence(check, failure->path).findings : failure->findings;
    if (!failure->path ||
        !pg_credential_excuse_staging(check, failure->path,
                                      script_names_token(check->launch->profile), &findings))
        return false;
    *failure = (struct attempt){.path = failure->path, .findings = findings};
    return true;
}

static struct attempt try_source(struct pg_check *check, const char *source)
{
    struct pg_token_variable variable;
    if (pg_credential_find(source))
        return try_absence(check, PG_TOKEN_AS_PATH);
    if (pg_token_variable_read(check, source, &variable))
        return try_variable(check, source, &variable);
    return try_path(check, pg_path_resolve(check, source));
}

static void report(struct pg_check *check, const struct attempt *attempt)
{
    PG_EACH (finding, attempt->findings)
        PG_PUSH(check->pool, &check->findings, *finding);
    if (!attempt->absent)
        return;
    const char *profile = check->launch->profile->name;
    pg_path_report_missing(
        check, PG_TOKEN_MISSING, attempt->path,
        profile ? pg_format(
                      check->pool,
                      "Write it where the nodes look, or add its path to Token= in profile \"%s\".",
                      profile)
                : NULL);
}

const struct pg_idtoken *pg_token_judge(struct pg_check *check, const char *source)
{
    struct attempt attempt = try_source(check, source);
    report(check, &attempt);
    return attempt.token;
}

static void add_claims(struct pg_check *check, const struct pg_jwt *jwt)
{
    const struct pg_pair texts[] = {
        {PG_FACT_TOKEN "sub", jwt->sub}, {PG_FACT_TOKEN "iss", jwt->iss},
        {PG_FACT_TOKEN "kid", jwt->kid}, {PG_FACT_TOKEN "scope", jwt->scope},
        {PG_FACT_TOKEN "jti", jwt->jti},
    };
    for (size_t i = 0; i < PG_COUNT(texts); i++)
        if (texts[i].value)
            PG_PUSH(check->pool, &check->facts, texts[i]);
    if (jwt->iat.kind == PG_TIME_GIVEN)
        pg_pairs_add_number(check->pool, &check->facts, PG_FACT_TOKEN "iat", jwt->iat.seconds);
    if (jwt->exp.kind == PG_TIME_GIVEN)
        pg_pairs_add_number(check->pool, &check->facts, PG_FACT_TOKEN "exp", jwt->exp.seconds);
}

/* False if the source cannot be used. The facts are those of the first source that is. */
static bool use(struct pg_check *check, const struct attempt *attempt)
{
    if (attempt->absent || pg_findings_error(attempt->findings))
        return false;
    report(check, attempt);
    if (pg_pairs_get(check->facts, PG_FACT_TOKEN "path") ||
        pg_pairs_get(check->facts, PG_FACT_TOKEN "sub"))
        return true;
    if (attempt->path)
        pg_pairs_add(check->pool, &check->facts, PG_FACT_TOKEN "path", attempt->path);
    if (attempt->token)
        add_claims(check, &attempt->token->jwt);
    return true;
}

static void check_list(struct pg_check *check, pg_strings sources)
{
    PG_LIST(struct attempt) failures = {0};
    PG_EACH (source, sources) {
        struct attempt attempt = try_source(check, *source);
        if (use(check, &attempt))
            return;
        PG_PUSH(check->pool, &failures, attempt);
    }

    /* Next best is one that the script stages, and then one whose faults Warn= lets pass. */
    PG_EACH (failure, failures)
        if (excuse_staging(check, failure) && use(check, failure))
            return;
    PG_EACH (failure, failures) {
        pg_verdict_soften(check->launch->config, check->launch->profile, &failure->findings);
        if (use(check, failure))
            return;
    }

    /* The first error decides, and a list is expected to name places that do not exist. */
    PG_EACH (failure, failures)
        if (!failure->absent)
            report(check, failure);
    PG_EACH (failure, failures)
        if (failure->absent)
            report(check, failure);
}

void pg_check_site_tokens(struct pg_check *check)
{
    check_list(check, check->launch->tokens);
}

void pg_check_job_tokens(struct pg_check *check)
{
    check_list(check, check->launch->job_tokens);
}

void pg_check_token(struct pg_check *check)
{
    pg_check_site_tokens(check);
    pg_check_job_tokens(check);
}
