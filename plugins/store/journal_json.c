/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/journal_json.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define DEEPEST 16

static void put_quoted(struct pg_text *json, const char *text)
{
    pg_text_add_char(json, '"');
    for (const char *at = pg_printable(json->pool, text); *at; at++) {
        if (*at == '"' || *at == '\\')
            pg_text_add_char(json, '\\');
        pg_text_add_char(json, *at);
    }
    pg_text_add_char(json, '"');
}

static void put_key(struct pg_text *json, const char *key)
{
    if (json->length && !strchr("{[\n", json->bytes[json->length - 1]))
        pg_text_add_char(json, ',');
    if (key) {
        put_quoted(json, key);
        pg_text_add_char(json, ':');
    }
}

void pg_json_put_text(struct pg_text *json, const char *key, const char *text)
{
    if (!text)
        return;
    put_key(json, key);
    put_quoted(json, text);
}

void pg_json_put_number(struct pg_text *json, const char *key, uint64_t number)
{
    put_key(json, key);
    pg_text_format(json, "%" PRIu64, number);
}

void pg_json_put_open(struct pg_text *json, const char *key, char bracket)
{
    put_key(json, key);
    pg_text_add_char(json, bracket);
}

/* The next byte that is not a space, or NUL after a fault. */
static char peek(struct pg_json *json)
{
    if (json->failed)
        return '\0';
    while (*json->at == ' ' || *json->at == '\t' || *json->at == '\r')
        json->at++;
    return *json->at;
}

static bool accept(struct pg_json *json, char byte)
{
    if (peek(json) != byte)
        return false;
    json->at++;
    return true;
}

static bool expect(struct pg_json *json, char byte)
{
    json->failed = !accept(json, byte);
    return !json->failed;
}

static bool has_next(struct pg_json *json, bool first, char open, char close)
{
    if (first)
        return expect(json, open) && !accept(json, close);
    return !accept(json, close) && expect(json, ',');
}

bool pg_json_item(struct pg_json *json, bool first)
{
    return has_next(json, first, '[', ']');
}

const char *pg_json_member(struct pg_json *json, bool first)
{
    if (!has_next(json, first, '{', '}'))
        return NULL;
    const char *key = pg_json_take_text(json);
    return expect(json, ':') ? key : NULL;
}

/* Takes what follows a backslash. We write only \" and \\, so any other stays as it is spelt. */
static char *unescape(struct pg_json *json, char *to)
{
    if (*json->at == '"' || *json->at == '\\' || *json->at == '/')
        *to = *json->at++;
    else
        *to = '\\';
    return to + 1;
}

const char *pg_json_take_text(struct pg_json *json)
{
    if (!expect(json, '"'))
        return "";
    char *start = json->at;
    json->at += strcspn(start, "\"\\");
    char *to = json->at;
    for (char byte; (byte = *json->at) != '"';) {
        if (!byte) {
            json->failed = true;
            return "";
        }
        json->at++;
        if (byte == '\\')
            to = unescape(json, to);
        else
            *to++ = byte;
    }
    json->at++;
    *to = '\0';
    return start;
}

uint64_t pg_json_take_number(struct pg_json *json, uint64_t most)
{
    uint64_t number =
        isdigit((unsigned char)peek(json)) ? strtoull(json->at, &json->at, 10) : UINT64_MAX;
    json->failed |= number > most;
    return json->failed ? 0 : number;
}

static void skip_word(struct pg_json *json)
{
    size_t length = strspn(json->at, "+-.0123456789Eaeflnrstu");
    json->at += length;
    json->failed |= length == 0;
}

/* NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it */
static void skip(struct pg_json *json, int depth)
{
    json->failed |= depth > DEEPEST;
    switch (peek(json)) {
    case '{':
        PG_JSON_MEMBERS (key, json)
            skip(json, depth + 1);
        break;
    case '[':
        PG_JSON_ITEMS (json)
            skip(json, depth + 1);
        break;
    case '"':
        pg_json_take_text(json);
        break;
    default:
        skip_word(json);
    }
}

void pg_json_skip(struct pg_json *json)
{
    skip(json, 0);
}

bool pg_json_finish(struct pg_json *json)
{
    return peek(json) == '\0' && !json->failed;
}
