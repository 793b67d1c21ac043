/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/config_syntax.h"

#include <string.h>
#include <strings.h>

#include "base/text.h"

#define BLANKS " \t\f\v"
#define LINE_ENDS "\r\n"

/* What comes with text that was copied from a web page. */
#define NO_BREAK_SPACE "\xc2\xa0"
#define CURLY_QUOTE "\xe2\x80\x9c"

struct pg_cursor pg_settings_open(struct pg_pool *pool, const char *text)
{
    struct pg_text clean = {.pool = pool};
    for (const char *space; (space = strstr(text, NO_BREAK_SPACE));
         text = space + strlen(NO_BREAK_SPACE)) {
        pg_text_add_bytes(&clean, text, (size_t)(space - text));
        pg_text_add_char(&clean, ' ');
    }
    pg_text_add(&clean, text);
    return (struct pg_cursor){pg_text_string(&clean), 1};
}

static bool ends_line(char byte)
{
    return byte == '\0' || byte == '\n' || byte == '\r';
}

static bool ends_in_backslash(const char *line)
{
    size_t length = strcspn(line, LINE_ENDS);
    while (length && strchr(BLANKS, line[length - 1]))
        length--;
    return length && line[length - 1] == '\\';
}

static void next_line(struct pg_cursor *cursor)
{
    cursor->at += strcspn(cursor->at, LINE_ENDS);
    cursor->at += *cursor->at == '\r';
    cursor->at += *cursor->at == '\n';
    cursor->line++;
}

static bool is_continuation(const char *at)
{
    if (*at != '\\')
        return false;
    at += 1 + strspn(at + 1, BLANKS);
    return ends_line(*at) || (*at == '#' && at[-1] != '\\');
}

/* A continued line that has been commented out, backslash and all, does not end the rest. */
static void continue_line(struct pg_cursor *cursor)
{
    do
        next_line(cursor);
    while (cursor->at[strspn(cursor->at, BLANKS)] == '#' && ends_in_backslash(cursor->at));
}

/* Moves to the next word, and returns false if the line has no more. */
static bool find_word(struct pg_cursor *cursor)
{
    for (;;) {
        cursor->at += strspn(cursor->at, BLANKS);
        if (!is_continuation(cursor->at))
            return !ends_line(*cursor->at) && *cursor->at != '#';
        continue_line(cursor);
    }
}

/* Returns NULL if a quote is left open. */
static const char *read_value(struct pg_pool *pool, struct pg_cursor *cursor)
{
    struct pg_text value = {.pool = pool};
    bool quoted = false;
    while (!ends_line(*cursor->at) && (quoted || !strchr(BLANKS "#", *cursor->at))) {
        if (is_continuation(cursor->at)) {
            bool list_goes_on = value.length && value.bytes[value.length - 1] == ',';
            continue_line(cursor);
            if (!quoted && !list_goes_on)
                break;
            cursor->at += strspn(cursor->at, BLANKS);
        } else if (*cursor->at == '"') {
            quoted = !quoted;
            cursor->at++;
        } else {
            if (*cursor->at == '\\' && (cursor->at[1] == '"' || cursor->at[1] == '#'))
                cursor->at++;
            pg_text_add_char(&value, *cursor->at++);
        }
    }
    return quoted ? NULL : pg_text_string(&value);
}

/* Steps over the '=', and over blanks around it unless what follows them is the next setting. */
static bool read_equals(struct pg_cursor *cursor)
{
    size_t before = strspn(cursor->at, BLANKS);
    if (cursor->at[before] != '=')
        return false;
    cursor->at += before + 1;
    const char *word = cursor->at + strspn(cursor->at, BLANKS);
    if (before || word[strcspn(word, BLANKS LINE_ENDS "=")] != '=')
        cursor->at = word;
    return true;
}

static bool read_setting(struct pg_pool *pool, struct pg_cursor *cursor, struct pg_setting *setting,
                         struct pg_error *error)
{
    size_t length = strcspn(cursor->at, BLANKS LINE_ENDS "=#");
    const char *key = pg_copy_bytes(pool, cursor->at, length);
    cursor->at += length;
    if (!read_equals(cursor) && !(strcasecmp(key, "Include") == 0 && find_word(cursor)))
        return pg_fail(pool, error,
                       "\"%.40s\" is not Key=Value; put a value with spaces in double quotes", key);

    if (pg_after(cursor->at, CURLY_QUOTE))
        return pg_fail(pool, error, "the value of %.40s has curly quotes; use plain ones", key);
    bool has_quotes = *cursor->at == '"';
    const char *value = read_value(pool, cursor);
    if (!value)
        return pg_fail(pool, error, "the value of %.40s lacks its closing quote", key);
    if (!*value && !has_quotes)
        return pg_fail(pool, error, "%.40s has no value; to clear it, write \"\"", key);
    if (strlen(value) > PG_VALUE_MAX_BYTES)
        return pg_fail(pool, error, "the value of %.40s is longer than %d bytes", key,
                       PG_VALUE_MAX_BYTES);
    setting->key = key;
    setting->value = value;
    return true;
}

bool pg_settings_read(struct pg_pool *pool, struct pg_cursor *cursor, pg_settings *settings,
                      unsigned *line, struct pg_error *error)
{
    bool good = true;
    settings->count = 0;
    cursor->at = pg_skip_bom(cursor->at);
    while (good && find_word(cursor)) {
        struct pg_setting setting = {.line = *line = cursor->line};
        good = read_setting(pool, cursor, &setting, error);
        if (good)
            PG_PUSH(pool, settings, setting);
    }
    while (!good && ends_in_backslash(cursor->at))
        next_line(cursor);
    next_line(cursor);
    return good;
}

pg_strings pg_settings_items(struct pg_pool *pool, const char *value)
{
    pg_strings items = {0};
    struct pg_text item = {.pool = pool};
    for (const char *at = value;; at++) {
        if (*at && *at != ',') {
            at += at[0] == '\\' && at[1] == ',';
            pg_text_add_char(&item, *at);
            continue;
        }
        const char *trimmed = pg_trim(pool, pg_text_string(&item));
        if (*trimmed)
            PG_PUSH(pool, &items, trimmed);
        item.length = 0;
        if (!*at)
            return items;
    }
}

unsigned pg_settings_line(pg_settings settings, const char *key, unsigned otherwise)
{
    unsigned line = otherwise;
    PG_EACH (setting, settings)
        if (strcasecmp(setting->key, key) == 0)
            line = setting->line;
    return line;
}
