/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/tag.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/text.h"
#include "core/admin_comment.h"

static const char *const launch_marks[] = {NULL, "started", "refused"};
static const char hex_digits[] = "0123456789ABCDEF";

/* In the order of the text. Those with a hyphen take no name away from the captures. */
static const struct field {
    const char *key;
    enum kind {
        TEXT,
        LIST, /* of texts, each a field of its own */
        NUMBER,
        MODE,
        MARK,
        PAIRS, /* each a field whose name begins with the key */
    } kind;
    unsigned offset;
} own_fields[] = {
#define AT(member) offsetof(struct pg_tag, member)
    {"profile", TEXT, AT(profile)},
    {"", PAIRS, AT(captures)},
    {"name", TEXT, AT(name)},
    {"token", LIST, AT(tokens)},
    {"bind", LIST, AT(binds)},
    {PG_TAG_ADDRESS, LIST, AT(addresses)},
    {"mode", MODE, AT(observe)},
    {"asked-requeue", NUMBER, AT(asked_requeue)},
    {"signal-before", NUMBER, AT(signal_before)},
    {"own-begin", NUMBER, AT(wait.own_begin)},
    {"backoff-delay", NUMBER, AT(wait.backoff_s)},
    {"backoff-until", NUMBER, AT(wait.backoff_until)},
    {"backoff-job", NUMBER, AT(wait.failed_job)},
    {"backoff-reason", TEXT, AT(wait.failed_reason)},
    {"avoid-nodes", TEXT, AT(wait.avoided_nodes)},
    {"avoid-until", NUMBER, AT(wait.avoid_until)},
    {"avoid-hold", NUMBER, AT(wait.avoid_hold)},
    {"pause-hold", NUMBER, AT(wait.pause_hold)},
    {"paused-by", TEXT, AT(wait.paused_by)},
    {"paused-reason", TEXT, AT(wait.paused_reason)},
    {"paused-until", NUMBER, AT(wait.paused_until)},
    {"launch", MARK, AT(launch)},
    {"reason", TEXT, AT(reason)},
    {"node", TEXT, AT(node)},
    {"started", TEXT, AT(started)},
    {"warn", LIST, AT(warnings)},
    {"idle-on", LIST, AT(idle_notes)},
    {PG_TAG_CARRIED, PAIRS, AT(carried)},
    {"credential-until", NUMBER, AT(credential_until)},
    {PG_TAG_SUBMISSION, TEXT, AT(submission)},
};

/* Any name fits the captures, if no other. */
static const struct field *field_named(const char *name)
{
    const struct field *found = NULL;
    for (const struct field *field = own_fields; field < own_fields + PG_COUNT(own_fields); field++)
        if (field->kind == PAIRS ? pg_after(name, field->key) != NULL : pg_equal(name, field->key))
            found = found && *found->key ? found : field;
    return found;
}

bool pg_tag_reserves(const char *field)
{
    return *field_named(field)->key;
}

bool pg_tag_is_marker(const char *variable)
{
    const char *rest = pg_after(variable, PG_ENV_PROFILE);
    if (!rest)
        rest = pg_after(variable, PG_ENV_TOKEN_PATH);
    return rest ? !*rest || *rest == '=' : pg_after(variable, "SLURM_PILOTGUARD_") != NULL;
}

bool pg_tag_has_start_mark(const struct pg_tag *tag)
{
    return tag->launch == PG_LAUNCH_STARTED || tag->started;
}

const char *pg_tag_start_node(const struct pg_tag *tag)
{
    if (tag->started || tag->launch != PG_LAUNCH_STARTED)
        return tag->started;
    return tag->node ? tag->node : "unknown";
}

static bool is_plain(unsigned char byte)
{
    return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           (byte >= '0' && byte <= '9') || byte == '.' || byte == '_' || byte == '-' || byte == '/';
}

static void add_encoded(struct pg_text *text, const char *string)
{
    while (*string) {
        size_t length = 0;
        while (is_plain((unsigned char)string[length]))
            length++;
        pg_text_add_bytes(text, string, length);
        string += length;
        if (*string) {
            unsigned char byte = (unsigned char)*string++;
            pg_text_add_bytes(text, (char[]){'%', hex_digits[byte >> 4], hex_digits[byte & 15]}, 3);
        }
    }
}

static void add_field(struct pg_text *text, const char *key, const char *value)
{
    if (!value)
        return;
    if (text->length)
        pg_text_add_char(text, ',');
    add_encoded(text, key);
    pg_text_add_char(text, '=');
    add_encoded(text, value);
}

static size_t encoded_length(const char *string)
{
    size_t length = 0;
    for (; *string; string++)
        length += is_plain((unsigned char)*string) ? 1 : 3;
    return length;
}

size_t pg_tag_field_size(const char *key, const char *value)
{
    return value ? encoded_length(key) + encoded_length(value) + strlen(",=") : 0;
}

static void add_own_field(struct pg_text *text, const struct pg_tag *tag, const struct field *field)
{
    const void *member = (const char *)tag + field->offset;
    const char *value = NULL;
    if (field->kind == TEXT)
        value = *(const char *const *)member;
    else if (field->kind == NUMBER && *(const uint64_t *)member)
        value = pg_format(text->pool, "%" PRIu64, *(const uint64_t *)member);
    else if (field->kind == MODE && tag->observe)
        value = "observe";
    else if (field->kind == MARK)
        value = launch_marks[tag->launch];
    else if (field->kind == LIST)
        PG_EACH (item, *(const pg_strings *)member)
            add_field(text, field->key, *item);
    else if (field->kind == PAIRS)
        PG_EACH (pair, *(const pg_pairs *)member)
            add_field(text, pg_concat(text->pool, field->key, pair->key), pair->value);
    add_field(text, field->key, value);
}

static const char *format_fields(struct pg_pool *pool, const struct pg_tag *tag)
{
    struct pg_text text = {.pool = pool};
    for (size_t i = 0; i < PG_COUNT(own_fields); i++)
        add_own_field(&text, tag, &own_fields[i]);
    return pg_text_string(&text);
}

const char *pg_tag_format(struct pg_pool *pool, const struct pg_tag *tag)
{
    return pg_tag_write(pool, NULL, tag);
}

const char *pg_tag_write(struct pg_pool *pool, const char *comment, const struct pg_tag *tag)
{
    return pg_admin_comment_set(pool, comment, tag ? format_fields(pool, tag) : NULL);
}

/* The byte that "%XX" stands for here, or 0. */
static int escaped_byte(const char *at)
{
    if (at[0] != '%' || !isxdigit((unsigned char)at[1]) || !isxdigit((unsigned char)at[2]))
        return 0;
    return (int)((strchr(hex_digits, toupper(at[1])) - hex_digits) << 4 |
                 (strchr(hex_digits, toupper(at[2])) - hex_digits));
}

static const char *decode(struct pg_pool *pool, const char *at, const char *end)
{
    char *decoded = pg_alloc(pool, (size_t)(end - at) + 1, 1);
    for (char *out = decoded; at < end; out++) {
        int byte = escaped_byte(at);
        *out = (char)(byte ? byte : *at);
        at += byte ? 3 : 1;
    }
    return decoded;
}

pg_pairs pg_tag_read_fields(struct pg_pool *pool, const char *text)
{
    pg_pairs fields = {0};
    pg_strings items = pg_split(pool, text, ',');
    PG_EACH (item, items) {
        const char *equals = strchr(*item, '=');
        if (equals && equals > *item)
            pg_pairs_add(pool, &fields, decode(pool, *item, equals),
                         decode(pool, equals + 1, strchr(equals, '\0')));
    }
    return fields;
}

/* Of a field that should be there once, the first counts. */
static void read_own_field(struct pg_pool *pool, struct pg_tag *tag, struct pg_pair pair)
{
    const struct field *field = field_named(pair.key);
    void *member = (char *)tag + field->offset;
    if (field->kind == TEXT && !*(const char **)member)
        *(const char **)member = pair.value;
    else if (field->kind == NUMBER && !*(uint64_t *)member)
        pg_parse_number(pair.value, INT64_MAX, member);
    else if (field->kind == MODE)
        tag->observe |= pg_equal(pair.value, "observe");
    else if (field->kind == LIST)
        PG_PUSH(pool, (pg_strings *)member, pair.value);
    else if (field->kind == PAIRS)
        pg_pairs_add(pool, member, pg_after(pair.key, field->key), pair.value);
    else if (field->kind == MARK && !tag->launch)
        for (enum pg_launch_mark mark = PG_LAUNCH_STARTED; mark <= PG_LAUNCH_REFUSED; mark++)
            tag->launch = pg_equal(pair.value, launch_marks[mark]) ? mark : tag->launch;
}

bool pg_tag_read(struct pg_pool *pool, const char *comment, struct pg_tag *tag)
{
    pg_pairs fields = pg_tag_read_fields(pool, pg_admin_comment_get(pool, comment));
    *tag = (struct pg_tag){0};
    PG_EACH (field, fields)
        read_own_field(pool, tag, *field);
    return !pg_empty(tag->profile);
}

const char *pg_tag_format_fields(struct pg_pool *pool, pg_pairs fields)
{
    struct pg_text text = {.pool = pool};
    PG_EACH (field, fields)
        add_field(&text, field->key, field->value);
    return pg_text_string(&text);
}
