/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/token/jwt.h"

#include <jansson.h>
#include <string.h>

#include "base/text.h"

#define BASE64URL "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"

/* Every header starts with {" and a letter. These are that in base64, once and twice over. */
#define TOKEN_START "eyJ"
#define ENCODED_START "ZXlK"
#define HEADER_START "eyJhbGci" /* {"alg" */

static bool is_base64url(const char *text, size_t length)
{
    return strspn(text, BASE64URL) >= length && length % 4 != 1;
}

/* The JSON object that the text encodes, or NULL. */
static json_t *decode_object(struct pg_pool *pool, const char *text, size_t length)
{
    static const char digits[] = BASE64URL;
    if (!is_base64url(text, length))
        return NULL;

    struct pg_text bytes = {.pool = pool};
    unsigned bits = 0;
    for (size_t i = 0; i < length; i++) {
        bits = (bits & 0xff) << 6 | (unsigned)(strchr(digits, text[i]) - digits);
        if (i % 4)
            pg_text_add_char(&bytes, (char)(bits >> (6 - 2 * (i % 4))));
    }
    json_t *object = json_loadb(pg_text_string(&bytes), bytes.length, 0, NULL);
    if (json_is_object(object))
        return object;
    json_decref(object);
    return NULL;
}

static const char *text_claim(struct pg_pool *pool, const json_t *object, const char *name)
{
    return pg_copy(pool, json_string_value(json_object_get(object, name)));
}

static struct pg_jwt_time time_claim(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);
    if (json_is_integer(value))
        return (struct pg_jwt_time){.kind = PG_TIME_GIVEN, .seconds = json_integer_value(value)};
    double real = json_real_value(value);
    if (json_is_real(value) && real > -1e18 && real < 1e18)
        return (struct pg_jwt_time){PG_TIME_NOT_INTEGER, (int64_t)real, .has_fraction = true};
    return (struct pg_jwt_time){.kind = value ? PG_TIME_NOT_INTEGER : PG_TIME_ABSENT};
}

bool pg_jwt_parse(struct pg_pool *pool, const char *line, struct pg_jwt *jwt)
{
    const char *first_dot = strchr(line, '.');
    const char *second_dot = first_dot ? strchr(first_dot + 1, '.') : NULL;
    if (!second_dot || !is_base64url(second_dot + 1, strlen(second_dot + 1)))
        return false;

    json_t *header = decode_object(pool, line, (size_t)(first_dot - line));
    json_t *claims = decode_object(pool, first_dot + 1, (size_t)(second_dot - first_dot - 1));
    bool parsed = header && claims;
    if (parsed)
        *jwt = (struct pg_jwt){.alg = text_claim(pool, header, "alg"),
                               .kid = text_claim(pool, header, "kid"),
                               .iss = text_claim(pool, claims, "iss"),
                               .sub = text_claim(pool, claims, "sub"),
                               .scope = text_claim(pool, claims, "scope"),
                               .jti = text_claim(pool, claims, "jti"),
                               .wlcg_version = text_claim(pool, claims, "wlcg.ver"),
                               .iat = time_claim(claims, "iat"),
                               .exp = time_claim(claims, "exp"),
                               .nbf = time_claim(claims, "nbf"),
                               .signature_length = strlen(second_dot + 1)};
    json_decref(header);
    json_decref(claims);
    return parsed;
}

static const char *damage_before(const char *line)
{
    static const struct {
        const char *start, *damage;
    } starts[] = {
        {"\xEF\xBB\xBF", "starts with a byte order mark (BOM)"},
        {"\"" TOKEN_START, "has the token in quotes"},
        {"'" TOKEN_START, "has the token in quotes"},
        {"Bearer ", "has \"Bearer\" before the token"},
        {"Authorization:", "is an HTTP header, with \"Bearer\" before the token"},
    };
    for (size_t i = 0; i < PG_COUNT(starts); i++)
        if (strncasecmp(line, starts[i].start, strlen(starts[i].start)) == 0)
            return starts[i].damage;
    return "has other text before the token";
}

static const char *damage_after(const char *rest)
{
    if (*rest == '=')
        return "has \"=\" padding, which a token never has";
    if (strstr(rest, TOKEN_START))
        return "holds more than one token";
    if (rest[strspn(rest, " \t")] == '#')
        return "has a comment after the token";
    return "has other text after the token";
}

static size_t token_characters(const char *text)
{
    return strspn(text, BASE64URL ".");
}

bool pg_jwt_appears_in(const char *text)
{
    const char *header = strstr(text, TOKEN_START);
    return header && strstr(header, "." TOKEN_START);
}

bool pg_jwt_continues(const char *next)
{
    return *next && !next[token_characters(next)] && !pg_after(next, HEADER_START);
}

const char *pg_jwt_damage(const char *line, const char *next)
{
    const char *token = strstr(line, TOKEN_START);
    if (pg_after(line, ENCODED_START) || (!token && strstr(line, ENCODED_START)))
        return "is still in base64, like a Kubernetes secret that was not decoded";
    if (!token)
        return NULL;
    if (token != line)
        return damage_before(line);
    if (line[token_characters(line)])
        return damage_after(line + token_characters(line));
    if (pg_jwt_continues(next))
        return "starts a token that is folded over several lines";
    if (strchr(line, '.') == strrchr(line, '.'))
        return "holds a token that is cut short";
    if (strlen(strrchr(line, '.') + 1) % 4 == 1)
        return "holds a token whose signature is cut short";
    return "holds a token whose header or claims are damaged";
}
