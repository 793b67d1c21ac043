/* SPDX-License-Identifier: GPL-2.0-or-later */
/* BearerToken: would a server take this SciToken or WLCG token? No signature is verified. */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "checks/path_lookup.h"
#include "checks/token/choose.h"
#include "checks/token/credential_file.h"
#include "checks/token/kind.h"
#include "checks/token/life.h"
#include "checks/token/variable.h"
#include "core/credential_text.h"
#include "core/template.h"

/* Issuers' clocks differ from a node's, and a pilot takes a moment to use its token. */
#define CLOCK_SKEW_S 60

#define MALFORMED_REMEDY "Write the token as its issuer gave it, and nothing else."

/* In characters of base64url. RSA's depends on the key, which has 2,048 bits or more. */
static size_t least_signature(const char *alg)
{
    if (pg_equal(alg, "ES384"))
        return 128;
    if (pg_equal(alg, "ES512"))
        return 176;
    return *alg == 'E' ? 86 : 342;
}

static void accept_fraction(struct pg_jwt_time *time)
{
    if (time->has_fraction)
        time->kind = PG_TIME_GIVEN;
}

/* What the text is instead of one whole token, or NULL. */
static const char *parse(struct pg_pool *pool, const char *text, struct pg_jwt *jwt)
{
    size_t length = strcspn(text, "\n");
    const char *line = pg_trim(pool, pg_copy_bytes(pool, text, length));
    const char *rest = pg_trim(pool, text + length);
    const char *next = pg_trim(pool, pg_copy_bytes(pool, rest, strcspn(rest, "\n")));
    if (!*text)
        return "is empty";
    if (!pg_jwt_parse(pool, line, jwt))
        return pg_jwt_damage(line, next) ? pg_jwt_damage(line, next) : "holds no token";
    if (*rest)
        return pg_jwt_continues(next) ? "holds a token that is folded over several lines"
                                      : "holds more than the token's one line";
    accept_fraction(&jwt->exp);
    accept_fraction(&jwt->nbf);
    if (pg_kind_of_jwt(jwt) != PG_KIND_BEARER)
        return "holds a token that is not signed with an issuer's private key";
    if (jwt->signature_length < least_signature(jwt->alg))
        return "holds a token whose signature is cut short";
    if (!jwt->iss)
        return "holds a token with no iss";
    if (jwt->wlcg_version && jwt->exp.kind == PG_TIME_ABSENT)
        return "holds a WLCG token with no exp";
    return jwt->exp.kind == PG_TIME_NOT_INTEGER ? "holds a token whose exp is no number" : NULL;
}

static void judge_claims(struct pg_check *check, const char *place, const struct pg_jwt *jwt,
                         pg_findings *findings)
{
    struct pg_pool *pool = check->pool;
    const struct pg_launch *launch = check->launch;
    /* These last hours by design, so a pilot may outlive one: no time limit, and no expiry fact. */
    const struct pg_life life = {pg_concat(pool, "the token in ", place),
                                 pg_idtoken_life_left(jwt, launch->now), launch->now, 0};
    pg_strings issuers = pg_token_issuers(pool, launch->profile, PG_KIND_BEARER);
    if (issuers.count && !pg_strings_have(issuers, jwt->iss))
        pg_add_finding(pool, findings, PG_TOKEN_ISSUER, "%s is from %s, not %s", life.what,
                       jwt->iss, pg_join(pool, issuers, " or "))
            ->remedy = "Use a token of that issuer, or correct TokenIssuer=.";
    else if (life.left <= 0)
        pg_add_finding(pool, findings, PG_TOKEN_EXPIRED, "%s expired %s ago", life.what,
                       pg_format_duration(pool, -life.left));
    else if (jwt->nbf.kind == PG_TIME_GIVEN && jwt->nbf.seconds > launch->now + CLOCK_SKEW_S)
        pg_add_finding(pool, findings, PG_TOKEN_EXPIRED, "%s is not valid yet, by the clock of %s",
                       life.what, launch->node)
            ->remedy = "Correct the clock of the node or of the issuer.";
    else
        pg_life_judge(pool, launch->profile, &life, PG_TOKEN_SHORT_LIVED, findings);
}

/* Clients strip the white space around a token, and send all the rest. */
static pg_findings judge(struct pg_check *check, const char *place, const char *text)
{
    struct pg_pool *pool = check->pool;
    pg_findings findings = {0};
    struct pg_jwt jwt;
    enum pg_credential_kind kind = pg_kind_of_text(pool, text);
    const char *fault = parse(pool, pg_trim(pool, text), &jwt);
    if (kind == PG_KIND_IDTOKEN || kind == PG_KIND_PROXY)
        pg_add_finding(pool, &findings, PG_TOKEN_MALFORMED, "%s holds %s", place,
                       pg_kind_text(kind))
            ->remedy = PG_KIND_REMEDY;
    else if (fault)
        pg_add_finding(pool, &findings, PG_TOKEN_MALFORMED, "%s %s", place, fault)->remedy =
            MALFORMED_REMEDY;
    else
        judge_claims(check, place, &jwt, &findings);
    return findings;
}

static void check_variable(struct pg_check *check, const struct pg_token_variable *variable)
{
    if (variable->absence)
        pg_add_finding(check->pool, &check->findings, PG_TOKEN_MISSING, "%s", variable->absence)
            ->remedy = "Submit the job with its token, or correct BearerToken=.";
    PG_EACH (value, variable->values) {
        check->findings = judge(check, value->key, value->value);
        if (!pg_findings_error(check->findings))
            break;
    }
    pg_token_variable_apply_doubt(check, variable, &check->findings);
}

static void check_file(struct pg_check *check, const char *path)
{
    static const struct pg_credential_key key = {"BearerToken", PG_TOKEN_MISSING,
                                                 PG_TOKEN_UNREADABLE};
    struct pg_file file;
    if (!pg_credential_read(check, &key, path, &file))
        return;
    if (strlen(file.bytes) < file.length)
        pg_add_finding(check->pool, &check->findings, PG_TOKEN_MALFORMED, "%s holds a NUL byte",
                       path)
            ->remedy = MALFORMED_REMEDY;
    else
        check->findings = judge(check, path, file.bytes);
}

static void check_path(struct pg_check *check, const char *path, bool is_scripts_choice)
{
    check_file(check, path);
    pg_credential_excuse_staging(check, path, is_scripts_choice, &check->findings);
}

/* Discovery passes over a file that is absent or blank, and stops at any other. */
static bool holds_nothing(struct pg_check *check, const char *path)
{
    struct pg_file file;
    struct pg_error error;
    if (pg_path_stat(check, path, &file.status) == ENOENT)
        return true;
    return pg_file_read(check->pool, path, PG_MIB, &file, &error) &&
           strlen(file.bytes) == file.length && !*pg_trim(check->pool, file.bytes);
}

/* These return true if discovery ends there. A file that it passes over is added to `passed`. */
static bool discover_file(struct pg_check *check, const char *path, pg_strings *passed)
{
    if (pg_credential_find(path)) {
        pg_add_finding(check->pool, &check->findings, PG_TOKEN_MISSING,
                       "a token itself stands where its path belongs")
            ->remedy = "Give the token in BEARER_TOKEN, or its path in BEARER_TOKEN_FILE.";
        return true;
    }
    if (*path != '/') {
        pg_add_unjudged(check->pool, &check->findings, "the bearer token", PG_RELATIVE_DOUBT);
        return true;
    }
    if (holds_nothing(check, path)) {
        PG_PUSH(check->pool, passed, path);
        return false;
    }
    check_path(check, path, true);
    return true;
}

/* `suffix` makes a path of the variable's value; NULL if that is the token itself. */
static bool discover_variable(struct pg_check *check, const char *name, const char *suffix,
                              pg_strings *passed)
{
    struct pg_pool *pool = check->pool;
    struct pg_script_variable variable = pg_script_variable_read(check, name);
    if (variable.doubt) {
        pg_add_unjudged(pool, &check->findings, name, variable.doubt);
        return true;
    }
    if (!variable.value || !*pg_trim(pool, variable.value))
        return false;
    if (suffix)
        return discover_file(check, pg_concat(pool, variable.value, suffix), passed);
    check->findings = judge(check, pg_concat(pool, "variable ", name), variable.value);
    return true;
}

/* In the order of WLCG's Bearer Token Discovery. */
static void discover(struct pg_check *check)
{
    struct pg_pool *pool = check->pool;
    const char *own_file = pg_format(pool, "/bt_u%u", check->launch->user.uid);
    pg_strings passed = {0};
    if (!discover_variable(check, "BEARER_TOKEN", NULL, &passed) &&
        !discover_variable(check, "BEARER_TOKEN_FILE", "", &passed) &&
        !discover_variable(check, "XDG_RUNTIME_DIR", own_file, &passed) &&
        !discover_file(check, pg_concat(pool, "/tmp", own_file), &passed))
        pg_add_finding(pool, &check->findings, PG_TOKEN_MISSING,
                       "there is no token in BEARER_TOKEN, nor on %s in %s", check->launch->node,
                       pg_join(pool, passed, " or "))
            ->remedy = "Submit the job with its token, in a file that the nodes can read.";
    /* A token that the script puts in an earlier place hides the fault. */
    PG_EACH (path, passed)
        pg_credential_excuse_staging(check, *path, true, &check->findings);
}

void pg_check_bearer_token(struct pg_check *check)
{
    const char *source = check->launch->bearer_token;
    const char *template = check->launch->profile->bearer_token;
    struct pg_token_variable variable;
    if (pg_equal(template, PG_DISCOVER))
        discover(check);
    else if (pg_token_variable_read(check, source, &variable))
        check_variable(check, &variable);
    else
        check_path(check, pg_path_resolve(check, source), pg_template_reads_script(template));
}
