/* SPDX-License-Identifier: GPL-2.0-or-later */
/* BearerToken: would a server take this SciToken or WLCG token? No signature is verified. */
#include <string.h>

#include "base/text.h"
#include "checks/path_lookup.h"
#include "checks/token/choose.h"
#include "checks/token/credential_file.h"
#include "checks/token/kind.h"
#include "checks/token/life.h"
#include "checks/token/variable.h"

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
    return jwt->exp.kind == PG_TIME_NOT_INTEGER ? "holds a token whose exp is no number" : NULL;
}

static void judge_claims(struct pg_check *check, const char *place, const struct pg_jwt *jwt,
                         pg_findings *findings)
{
    struct pg_pool *pool = check->pool;
    const struct pg_launch *launch = check->launch;
    const struct pg_life life = {pg_concat(pool, "the token in ", place),
                                 pg_idtoken_life_left(jwt, launch->now), launch->now,
                                 launch->end_time};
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
    if (jwt->exp.kind == PG_TIME_GIVEN && !pg_findings_error(*findings))
        pg_pairs_add_number(pool, &check->facts, PG_FACT_EXPIRY, jwt->exp.seconds);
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

void pg_check_bearer_token(struct pg_check *check)
{
    const char *source = check->launch->bearer_token;
    struct pg_token_variable variable;
    if (pg_token_variable_read(check, source, &variable))
        check_variable(check, &variable);
    else
        check_file(check, pg_path_resolve(check, source));
}
