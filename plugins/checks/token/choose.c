/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/token/choose.h"

#include <string.h>

#include "base/text.h"
#include "checks/token/kind.h"
#include "checks/token/life.h"

#define SIGNATURE_LENGTH 43 /* HMAC-SHA256 in base64url */
#define MOST_CHOSEN 64
#define LONGEST_LIFE_S (INT64_MAX / 1000000) /* HTCondor counts in 64-bit nanoseconds */

void pg_idtoken_note(struct pg_idtoken_choice *choice, enum pg_idtoken_miss miss,
                     const char *format, ...)
{
    if (miss <= choice->miss)
        return;
    va_list arguments;
    va_start(arguments, format);
    choice->miss = miss;
    choice->miss_message = pg_vformat(choice->pool, format, arguments);
    va_end(arguments);
}

static const char *place(const struct pg_idtoken_choice *choice, const struct pg_idtoken *token)
{
    return pg_format(choice->pool, "line %zu of %s", token->line, token->file);
}

pg_millis pg_idtoken_life_left(const struct pg_jwt *jwt, time_t at)
{
    const pg_seconds longest = LONGEST_LIFE_S / PG_SECOND;
    if (jwt->exp.kind != PG_TIME_GIVEN || jwt->exp.seconds > at + longest)
        return LONGEST_LIFE_S;
    return jwt->exp.seconds < at - longest ? -LONGEST_LIFE_S : (jwt->exp.seconds - at) * PG_SECOND;
}

/*
 * What makes a pool reject a token that the client is content to send, or NULL. This follows
 * HTCondor 23.9. A 25.14 pool also rejects a token with no jti, and takes a fractional exp;
 * condor_token_create makes neither.
 */
static const char *flaw(struct pg_pool *pool, const struct pg_idtoken *token)
{
    const struct pg_jwt *jwt = &token->jwt;
    if (pg_kind_of_jwt(jwt) == PG_KIND_BEARER)
        return pg_format(pool, "is no IDTOKEN: its alg is %s, not HS256, so it is %s", jwt->alg,
                         pg_kind_text(PG_KIND_BEARER));
    if (!pg_equal(jwt->alg, "HS256"))
        return pg_format(pool, "is no IDTOKEN: its alg is %s, not HS256",
                         jwt->alg ? jwt->alg : "absent");
    if (jwt->signature_length < SIGNATURE_LENGTH && token->continued)
        return "is folded over several lines";
    if (jwt->signature_length != SIGNATURE_LENGTH)
        return pg_format(pool, "has a signature that is %s: %zu characters, not %d",
                         jwt->signature_length < SIGNATURE_LENGTH ? "cut short" : "too long",
                         jwt->signature_length, SIGNATURE_LENGTH);
    if (jwt->exp.kind == PG_TIME_NOT_INTEGER)
        return "has an exp claim that is not an integer";
    return NULL;
}

static bool works(const struct pg_idtoken_choice *choice, const struct pg_idtoken *token)
{
    return !flaw(choice->pool, token) && pg_idtoken_life_left(&token->jwt, choice->now) > 0;
}

static bool accepts(pg_strings accepted, const char *value)
{
    return accepted.count == 0 || pg_strings_have(accepted, value);
}

static const char *absent_claim(const struct pg_jwt *jwt)
{
    if (pg_empty(jwt->kid))
        return "kid";
    if (!jwt->iss)
        return "iss";
    return jwt->sub ? NULL : "sub";
}

/* Would HTCondor stop at this token? It never looks at the expiry or the signature to decide. */
static bool fits(struct pg_idtoken_choice *choice, const struct pg_idtoken *token)
{
    const struct pg_profile *profile = choice->profile;
    const struct pg_jwt *jwt = &token->jwt;
    const char *where = place(choice, token);
    pg_strings issuers = pg_token_issuers(choice->pool, profile, PG_KIND_IDTOKEN);
    bool suits_pool = !absent_claim(jwt) && accepts(issuers, jwt->iss) &&
                      accepts(profile->token_key_id, jwt->kid);
    if (!suits_pool && pg_kind_of_jwt(jwt) == PG_KIND_BEARER)
        pg_idtoken_note(choice, PG_MISS_KIND, "the token on %s is %s", where,
                        pg_kind_text(PG_KIND_BEARER));
    else if (absent_claim(jwt))
        pg_idtoken_note(choice, PG_MISS_DAMAGE, "the token on %s has no %s", where,
                        absent_claim(jwt));
    else if (!accepts(issuers, jwt->iss))
        pg_idtoken_note(choice, PG_MISS_ISSUER, "the token on %s is from %s, not %s", where,
                        jwt->iss, pg_join(choice->pool, issuers, " or "));
    else if (!accepts(profile->token_key_id, jwt->kid))
        pg_idtoken_note(choice, PG_MISS_KEY, "the token on %s is signed with key %s, not %s", where,
                        jwt->kid, pg_join(choice->pool, profile->token_key_id, " or "));
    else if (token->access_fault && profile->token_access == PG_ACCESS_STRICT)
        pg_idtoken_note(choice, PG_MISS_ACCESS, "%s", token->access_fault);
    else
        return true;
    return false;
}

/* Where the profile does not say what the pool accepts, a token hides only those just like it. */
static bool is_hidden(const struct pg_idtoken_choice *choice, const struct pg_jwt *jwt)
{
    size_t issuers = pg_token_issuers(choice->pool, choice->profile, PG_KIND_IDTOKEN).count;
    PG_EACH (earlier, choice->chosen)
        if ((issuers || pg_equal(earlier->jwt.iss, jwt->iss)) &&
            (choice->profile->token_key_id.count || pg_equal(earlier->jwt.kid, jwt->kid)))
            return true;
    return false;
}

static void offer_token(struct pg_idtoken_choice *choice, const struct pg_idtoken *token)
{
    if (!fits(choice, token))
        return;
    if (!is_hidden(choice, &token->jwt)) {
        PG_PUSH(choice->pool, &choice->chosen, *token);
        choice->settled = works(choice, token) || choice->chosen.count == MOST_CHOSEN;
    } else if (!choice->hidden && works(choice, token)) {
        choice->hidden = memcpy(PG_NEW(choice->pool, struct pg_idtoken), token, sizeof *token);
    }
}

static void offer_line(struct pg_idtoken_choice *choice, struct pg_idtoken token, const char *line,
                       const char *next)
{
    if (!*line || *line == '#')
        return;
    if (pg_jwt_parse(choice->pool, line, &token.jwt)) {
        token.continued = pg_jwt_continues(next);
        offer_token(choice, &token);
        return;
    }
    const char *damage = pg_jwt_damage(line, next);
    pg_idtoken_note(choice, damage ? PG_MISS_DAMAGE : PG_MISS_JUNK, "line %zu of %s %s", token.line,
                    token.file, damage ? damage : "is not a token");
}

static const char *access_fault(const struct pg_idtoken_choice *choice, const char *name,
                                const struct stat *status)
{
    if (!S_ISREG(status->st_mode))
        return NULL;
    if (status->st_uid != choice->reader)
        return pg_format(choice->pool, "the owner of %s is uid %u, not its reader, uid %u", name,
                         status->st_uid, choice->reader);
    if (status->st_mode & (S_IRWXG | S_IRWXO))
        return pg_format(choice->pool, "%s has mode %04o, which is open to others", name,
                         status->st_mode & ALLPERMS);
    return NULL;
}

/* Takes the next line, trimmed, from the text before the first NUL. */
static const char *take_line(struct pg_pool *pool, const char **rest)
{
    const char *start = *rest;
    size_t length = strcspn(start, "\n");
    *rest += length + (start[length] == '\n');
    return length ? pg_trim(pool, pg_copy_bytes(pool, start, length)) : "";
}

static void note_nul(struct pg_idtoken_choice *choice, const char *name, const char *bytes)
{
    bool utf16 = pg_after(bytes, "\xFF\xFE") || pg_after(bytes, "\xFE\xFF");
    pg_idtoken_note(choice, PG_MISS_HANG, "%s %s, on which HTCondor hangs", name,
                    utf16 ? "is in UTF-16 and so holds NUL bytes" : "holds a NUL byte");
    choice->settled = true;
}

void pg_idtoken_offer(struct pg_idtoken_choice *choice, const char *name,
                      const struct pg_file *file)
{
    struct pg_idtoken token = {.file = name,
                               .access_fault = access_fault(choice, name, &file->status)};
    const char *rest = file->bytes;
    if (!pg_jwt_appears_in(rest) && pg_kind_of_text(choice->pool, rest) == PG_KIND_PROXY) {
        pg_idtoken_note(choice, PG_MISS_KIND, "%s holds %s", name, pg_kind_text(PG_KIND_PROXY));
        return;
    }
    const char *line = take_line(choice->pool, &rest);
    while (!choice->settled && (*line || *rest)) {
        const char *next = take_line(choice->pool, &rest);
        token.line++;
        offer_line(choice, token, line, next);
        line = next;
    }

    bool opened = !token.access_fault || choice->profile->token_access != PG_ACCESS_STRICT;
    if (!choice->settled && opened && strlen(file->bytes) < file->length)
        note_nul(choice, name, file->bytes);
    pg_idtoken_note(choice, PG_MISS_EMPTY, "%s %s", name,
                    file->length ? "holds no token" : "is empty");
}

static void report_miss(const struct pg_idtoken_choice *choice, pg_findings *findings)
{
    static const enum pg_reason_id reasons[] = {
        [PG_MISS_NONE] = PG_TOKEN_MISSING,     [PG_MISS_EMPTY] = PG_TOKEN_MALFORMED,
        [PG_MISS_JUNK] = PG_TOKEN_MALFORMED,   [PG_MISS_NAME] = PG_TOKEN_MISSING,
        [PG_MISS_ISSUER] = PG_TOKEN_ISSUER,    [PG_MISS_KEY] = PG_TOKEN_KEY,
        [PG_MISS_DAMAGE] = PG_TOKEN_MALFORMED, [PG_MISS_UNREADABLE] = PG_TOKEN_UNREADABLE,
        [PG_MISS_ACCESS] = PG_TOKEN_ACCESS,    [PG_MISS_HANG] = PG_TOKEN_MALFORMED,
        [PG_MISS_KIND] = PG_TOKEN_MALFORMED,
    };
    struct pg_finding *finding =
        pg_add_finding(choice->pool, findings, reasons[choice->miss], "%s", choice->miss_message);
    if (choice->miss == PG_MISS_NAME)
        finding->remedy = "Rename the file.";
    if (choice->miss == PG_MISS_KIND)
        finding->remedy = PG_KIND_REMEDY;
}

static struct pg_finding *report_failure(const struct pg_idtoken_choice *choice,
                                         const struct pg_idtoken *token, pg_findings *findings)
{
    struct pg_pool *pool = choice->pool;
    const char *fault = flaw(pool, token);
    if (fault) {
        struct pg_finding *finding = pg_add_finding(
            pool, findings, PG_TOKEN_MALFORMED, "the token on %s %s", place(choice, token), fault);
        if (pg_kind_of_jwt(&token->jwt) == PG_KIND_BEARER)
            finding->remedy = PG_KIND_REMEDY;
        return finding;
    }
    return pg_add_finding(
        pool, findings, PG_TOKEN_EXPIRED, "the token on %s expired %s ago", place(choice, token),
        pg_format_duration(pool, -pg_idtoken_life_left(&token->jwt, choice->now)));
}

static void report_hidden(const struct pg_idtoken_choice *choice, struct pg_finding *finding)
{
    finding->detail = pg_printable(
        choice->pool,
        pg_format(choice->pool,
                  "It stands ahead of a good token, on %s, and HTCondor tries only the first.",
                  place(choice, choice->hidden)));
    finding->remedy = "Remove the first token.";
}

static void report_doubt(const struct pg_idtoken_choice *choice, pg_findings *findings)
{
    struct pg_finding *finding = report_failure(choice, &choice->chosen.items[0], findings);
    finding->severity = PG_WARNING;
    finding->detail = "If the pool knows its issuer and key, HTCondor tries no later token.";
    finding->remedy = "Remove it, or name the pool's issuer and keys.";
}

static void judge_life(const struct pg_idtoken_choice *choice, const struct pg_idtoken *token,
                       pg_findings *findings)
{
    const struct pg_life life = {.what =
                                     pg_concat(choice->pool, "the token on ", place(choice, token)),
                                 .left = pg_idtoken_life_left(&token->jwt, choice->now),
                                 .now = choice->now,
                                 .end_time = choice->end_time};
    pg_life_judge(choice->pool, choice->profile, &life, PG_TOKEN_SHORT_LIVED, findings);
}

/* Some pools reject these, and others do not. */
static void judge_times(const struct pg_idtoken_choice *choice, const struct pg_idtoken *token,
                        pg_findings *findings)
{
    const struct pg_jwt *jwt = &token->jwt;
    const char *doubt = NULL;
    if (jwt->iat.kind == PG_TIME_NOT_INTEGER)
        doubt = "an iat claim that is not an integer, which HTCondor may reject";
    if (jwt->exp.kind == PG_TIME_GIVEN && pg_idtoken_life_left(jwt, choice->now) == LONGEST_LIFE_S)
        doubt = "an exp so far ahead that HTCondor may take it for the past";
    if (doubt)
        pg_add_finding(choice->pool, findings, PG_TOKEN_MALFORMED, "the token on %s has %s",
                       place(choice, token), doubt)
            ->severity = PG_WARNING;
}

/* Releases differ in which levels imply ADVERTISE_STARTD, but in none is it one of these. */
static bool is_too_low(const char *level)
{
    return pg_equal(level, "READ") || pg_equal(level, "ADVERTISE_MASTER") ||
           pg_equal(level, "ADVERTISE_SCHEDD");
}

static void judge_scope(const struct pg_idtoken_choice *choice, const struct pg_idtoken *token,
                        pg_findings *findings)
{
    pg_strings scopes = pg_split(choice->pool, token->jwt.scope, ' ');
    bool limited = false;
    bool may_work = choice->chosen.count > 1;
    PG_EACH (scope, scopes) {
        const char *level = pg_after(*scope, "condor:/");
        limited = limited || level;
        may_work = may_work || (level && !is_too_low(level));
    }
    if (limited && !pg_strings_have(scopes, "condor:/ADVERTISE_STARTD"))
        pg_add_finding(choice->pool, findings, PG_TOKEN_SCOPE,
                       "the token on %s allows %s, but not ADVERTISE_STARTD", place(choice, token),
                       token->jwt.scope)
            ->severity = may_work ? PG_WARNING : PG_ERROR;
}

const struct pg_idtoken *pg_idtoken_verdict(const struct pg_idtoken_choice *choice,
                                            pg_findings *findings)
{
    if (choice->chosen.count == 0) {
        report_miss(choice, findings);
        return NULL;
    }
    const struct pg_idtoken *first = &choice->chosen.items[0];
    const struct pg_idtoken *last = &choice->chosen.items[choice->chosen.count - 1];
    if (!works(choice, last)) {
        struct pg_finding *finding = report_failure(choice, first, findings);
        if (choice->hidden)
            report_hidden(choice, finding);
        return first;
    }

    if (first != last)
        report_doubt(choice, findings);
    judge_life(choice, last, findings);
    judge_times(choice, last, findings);
    judge_scope(choice, last, findings);
    if (last->access_fault) {
        struct pg_finding *finding =
            pg_add_finding(choice->pool, findings, PG_TOKEN_ACCESS, "%s", last->access_fault);
        finding->severity = PG_WARNING;
        finding->detail = "HTCondor ignores such a file, so the pilot works only if it copies it.";
    }
    return last;
}
