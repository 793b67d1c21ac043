/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/glob.h"

#include <string.h>

#include "base/text.h"
#include "core/tag.h"
#include "core/template.h"

/* A wildcard, and the run of one-byte atoms that follows it. */
struct piece {
    const char *capture; /* NULL for a star */
    const char *atoms;
    size_t width;
    size_t start; /* where the atoms matched */
};
typedef PG_LIST(struct piece) pieces;

static bool is_atom(const char *at)
{
    return *at && *at != '*' && *at != '{';
}

static const char *class_members(const char *open)
{
    return open + 1 + (open[1] == '!' || open[1] == '^');
}

/* NULL if a class or an escape is cut short. */
static const char *after_atom(const char *at)
{
    if (*at == '\\')
        return at[1] ? at + 2 : NULL;
    if (*at != '[')
        return at + 1;
    const char *members = class_members(at);
    const char *close = *members ? strchr(members + 1, ']') : NULL;
    return close ? close + 1 : NULL;
}

static bool class_matches(const char *open, unsigned char byte)
{
    const char *close = after_atom(open) - 1;
    bool negated = class_members(open) > open + 1;
    for (const char *at = class_members(open); at < close; at++) {
        unsigned char first = (unsigned char)*at;
        if (at[1] == '-' && at + 2 < close)
            at += 2;
        if (byte >= first && byte <= (unsigned char)*at)
            return !negated;
    }
    return negated;
}

/* Matches the atoms up to the next wildcard, moving both cursors past them. */
static bool match_atoms(const char **atoms, const char **text)
{
    for (; is_atom(*atoms); *atoms = after_atom(*atoms), ++*text) {
        char atom = **atoms;
        bool matches = atom == '[' ? class_matches(*atoms, (unsigned char)**text)
                                   : atom == '?' || (*atoms)[atom == '\\'] == **text;
        if (!**text || !matches)
            return false;
    }
    return true;
}

static pieces split(struct pg_pool *pool, const char *at)
{
    pieces list = {0};
    while (is_atom(at))
        at = after_atom(at);
    while (*at) {
        struct piece piece = {.atoms = *at == '{' ? strchr(at, '}') + 1 : at + 1};
        if (*at == '{')
            piece.capture = pg_copy_bytes(pool, at + 1, (size_t)(piece.atoms - at - 2));
        for (at = piece.atoms; is_atom(at); at = after_atom(at))
            piece.width++;
        PG_PUSH(pool, &list, piece);
    }
    return list;
}

/* Puts the piece's atoms as far right as they go before `end`, or exactly there. */
static bool place(struct piece *piece, const char *text, size_t end, bool exactly)
{
    size_t least = piece->capture != NULL;
    for (; end >= piece->width + least; end--) {
        piece->start = end - piece->width;
        const char *atoms = piece->atoms;
        const char *at = text + piece->start;
        if (match_atoms(&atoms, &at))
            return true;
        if (exactly || end == 0)
            break;
    }
    return false;
}

bool pg_glob_match(struct pg_pool *pool, const char *pattern, const char *text, pg_pairs *captures)
{
    if (!match_atoms(&pattern, &text))
        return false;
    if (!*pattern)
        return !*text;

    pieces list = split(pool, pattern);
    size_t end = strlen(text);
    for (size_t i = list.count; i-- > 0;) {
        if (!place(&list.items[i], text, end, i == list.count - 1))
            return false;
        end = list.items[i].start - (list.items[i].capture != NULL);
    }

    size_t from = 0;
    PG_EACH (piece, list) {
        if (piece->capture && !pg_pairs_get(*captures, piece->capture))
            pg_pairs_add(pool, captures, piece->capture,
                         pg_copy_bytes(pool, text + from, piece->start - from));
        from = piece->start + piece->width;
    }
    return true;
}

pg_strings pg_glob_captures(struct pg_pool *pool, const char *pattern)
{
    pg_strings names = {0};
    pieces list = split(pool, pattern);
    PG_EACH (piece, list)
        if (piece->capture)
            PG_PUSH(pool, &names, piece->capture);
    return names;
}

const char *pg_glob_lower_case(struct pg_pool *pool, const char *pattern)
{
    char *lowered = pg_lower_case(pool, pattern);
    for (const char *at = pattern; *at; at = after_atom(at))
        if (*at == '{')
            memcpy(lowered + (at - pattern), at, strcspn(at, "}"));
    return lowered;
}

const char *pg_glob_example(struct pg_pool *pool, const char *pattern)
{
    struct pg_text text = {.pool = pool};
    for (const char *at = pattern; *at; at = *at == '{' ? strchr(at, '}') + 1 : after_atom(at)) {
        unsigned char byte = strchr("*?{[", *at) ? '1' : (unsigned char)at[*at == '\\'];
        for (unsigned char other = '~'; *at == '[' && other >= ' ' && !class_matches(at, byte);)
            byte = other--;
        pg_text_add_char(&text, (char)byte);
    }
    return pg_text_string(&text);
}

bool pg_glob_valid(struct pg_pool *pool, const char *pattern, struct pg_error *error)
{
    pg_strings names = {0};
    if (strlen(pattern) > PG_GLOB_MAX_BYTES)
        return pg_fail(pool, error, "a pattern is longer than %d bytes", PG_GLOB_MAX_BYTES);
    for (const char *at = pattern; *at; at = after_atom(at)) {
        if (!after_atom(at))
            return pg_fail(pool, error, "\"%s\" ends inside a [class] or an escape", pattern);
        if (*at != '{')
            continue;
        size_t length = pg_template_word_length(at + 1);
        const char *name = pg_copy_bytes(pool, at + 1, length);
        if (!length || at[length + 1] != '}')
            return pg_fail(pool, error, "\"%s\" has a { that is not a capture like {site}",
                           pattern);
        if (pg_tag_reserves(name) || pg_template_is_built_in(name))
            return pg_fail(pool, error, "{%s} has a meaning already; name the capture otherwise",
                           name);
        if (pg_strings_have(names, name))
            return pg_fail(pool, error, "\"%s\" captures {%s} twice", pattern, name);
        PG_PUSH(pool, &names, name);
    }
    return true;
}
