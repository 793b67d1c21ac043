/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/admin_comment.h"

#include <string.h>

#include "base/text.h"

#define SPACE " \t\r\n"
#define MEMBER_NAME "\"pilotguard\""

/* A word of a text, or a member of an object, with the separator before it. */
struct part {
    const char *separator, *start, *end;
    const char *fields; /* where they start, if this part is a tag */
};

struct layout {
    bool is_json;
    PG_LIST(struct part) parts;
    const char *body, *tail; /* what comes before the one and from the other on is no part */
};

static const char *skip_space(const char *at)
{
    return at + strspn(at, SPACE);
}

/* These two return NULL if the text ends first. */
static const char *skip_string(const char *at)
{
    for (at++; *at && *at != '"'; at++)
        at += *at == '\\' && at[1];
    return *at ? at + 1 : NULL;
}

static const char *skip_value(const char *at)
{
    const char *end = NULL;
    for (size_t depth = 0; depth || !strchr(",}]", *at); at = skip_space(end)) {
        depth += *at == '{' || *at == '[';
        depth -= *at == '}' || *at == ']';
        end = *at == '"' ? skip_string(at) : at + 1;
        if (!*at || !end)
            return NULL;
    }
    return end;
}

static bool read_member(struct part *part)
{
    const char *name_end = *part->start == '"' ? skip_string(part->start) : NULL;
    if (!name_end || *skip_space(name_end) != ':')
        return false;
    const char *value = skip_space(skip_space(name_end) + 1);
    part->end = skip_value(value);
    if (pg_after(part->start, MEMBER_NAME))
        part->fields = value + (*value == '"');
    return part->end;
}

static bool read_object(struct pg_pool *pool, const char *comment, struct layout *layout)
{
    const char *open = skip_space(comment);
    if (*open != '{')
        return false;
    *layout = (struct layout){.is_json = true, .body = open + 1, .tail = open + 1};
    for (const char *at; *(at = skip_space(layout->tail)) != '}';) {
        if (layout->parts.count && *at++ != ',')
            return false;
        struct part part = {.separator = layout->tail, .start = skip_space(at)};
        if (!read_member(&part))
            return false;
        PG_PUSH(pool, &layout->parts, part);
        layout->tail = part.end;
    }
    return !*skip_space(skip_space(layout->tail) + 1);
}

static struct layout read_layout(struct pg_pool *pool, const char *comment)
{
    struct layout layout;
    if (read_object(pool, comment, &layout))
        return layout;
    layout = (struct layout){.body = comment, .tail = comment};
    for (const char *word; *(word = skip_space(layout.tail));) {
        const char *end = word + strcspn(word, SPACE);
        PG_PUSH(pool, &layout.parts,
                (struct part){layout.tail, word, end, pg_after(word, PG_TAG_PREFIX)});
        layout.tail = end;
    }
    return layout;
}

const char *pg_admin_comment_get(struct pg_pool *pool, const char *comment)
{
    if (!comment || !strstr(comment, "pilotguard"))
        return NULL;
    struct layout layout = read_layout(pool, comment);
    PG_EACH (part, layout.parts) {
        if (!part->fields)
            continue;
        const char *prefixed = pg_after(part->fields, PG_TAG_PREFIX);
        const char *fields = prefixed ? prefixed : part->fields;
        return pg_copy_bytes(pool, fields, strcspn(fields, SPACE "\""));
    }
    return NULL;
}

const char *pg_admin_comment_set(struct pg_pool *pool, const char *comment, const char *fields)
{
    if (pg_empty(comment))
        return fields ? pg_concat(pool, PG_TAG_PREFIX, fields) : "";
    struct layout layout = read_layout(pool, comment);
    struct pg_text text = {.pool = pool};
    pg_text_add_bytes(&text, comment, (size_t)(layout.body - comment));

    bool first = true;
    PG_EACH (part, layout.parts) {
        if (part->fields)
            continue;
        const char *from = first && part > layout.parts.items ? part->start : part->separator;
        pg_text_add_bytes(&text, from, (size_t)(part->end - from));
        first = false;
    }
    if (fields) {
        if (!first)
            pg_text_add_char(&text, layout.is_json ? ',' : ' ');
        pg_text_add(&text, layout.is_json ? MEMBER_NAME ":\"" : PG_TAG_PREFIX);
        pg_text_add(&text, fields);
        pg_text_add(&text, layout.is_json ? "\"" : "");
    }
    pg_text_add(&text, layout.tail);
    return pg_text_string(&text);
}
