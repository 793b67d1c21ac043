/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/tag.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/pairs_codec.h"
#include "base/text.h"
#include "core/admin_comment.h"
#include "core/job.h"

static const char *const launch_marks[] = {NULL, "started", "refused"};
static const char hex_digits[] = "0123456789ABCDEF";

/* With their hyphens, these fields take no name away from the captures. */
#define WAIT_FIELDS(NUMBER, TEXT)                                                                  \
    NUMBER("own-begin", own_begin)                                                                 \
    NUMBER("backoff-delay", backoff_s)                                                             \
    NUMBER("backoff-until", backoff_until)                                                         \
    NUMBER("backoff-job", failed_job)                                                              \
    TEXT("backoff-reason", failed_reason)                                                          \
    TEXT("avoid-nodes", avoided_nodes)                                                             \
    NUMBER("avoid-until", avoid_until)                                                             \
    NUMBER("avoid-hold", avoid_hold)

bool pg_tag_reserves(const char *field)
{
#define NAME(key, member) key,
    static const char *const own[] = {"profile",
                                      "name",
                                      "token",
                                      "bind",
                                      "mode",
                                      "launch",
                                      "reason",
                                      "node",
                                      "started",
                                      "warn",
                                      PG_TAG_ADDRESS,
                                      PG_TAG_SUBMISSION,
                                      WAIT_FIELDS(NAME, NAME)};
    for (size_t i = 0; i < PG_COUNT(own); i++)
        if (pg_equal(own[i], field))
            return true;
    return pg_after(field, PG_TAG_CARRIED);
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

static void add_wait(struct pg_text *text, const struct pg_tag_wait *wait)
{
#define PUT_NUMBER(key, member)                                                                    \
    add_field(text, key, wait->member ? pg_format(text->pool, "%" PRIu64, wait->member) : NULL);
#define PUT_TEXT(key, member) add_field(text, key, wait->member);
    WAIT_FIELDS(PUT_NUMBER, PUT_TEXT)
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

static const char *format_fields(struct pg_pool *pool, const struct pg_tag *tag)
{
    struct pg_text text = {.pool = pool};
    add_field(&text, "profile", tag->profile);
    PG_EACH (capture, tag->captures)
        add_field(&text, capture->key, capture->value);
    add_field(&text, "name", tag->name);
    PG_EACH (path, tag->tokens)
        add_field(&text, "token", *path);
    PG_EACH (path, tag->binds)
        add_field(&text, "bind", *path);
    PG_EACH (address, tag->addresses)
        add_field(&text, PG_TAG_ADDRESS, *address);
    add_field(&text, "mode", tag->observe ? "observe" : NULL);
    add_wait(&text, &tag->wait);
    add_field(&text, "launch", launch_marks[tag->launch]);
    add_field(&text, "reason", tag->reason);
    add_field(&text, "node", tag->node);
    add_field(&text, "started", tag->started);
    PG_EACH (reason, tag->warnings)
        add_field(&text, "warn", *reason);
    PG_EACH (setting, tag->carried)
        add_field(&text, pg_concat(pool, PG_TAG_CARRIED, setting->key), setting->value);
    add_field(&text, PG_TAG_SUBMISSION, tag->submission);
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

static uint64_t read_number(pg_pairs fields, const char *key)
{
    long long number = pg_pairs_get_number(fields, key, 0);
    return number > 0 ? (uint64_t)number : 0;
}

static struct pg_tag_wait read_wait(pg_pairs fields)
{
#define GET_NUMBER(key, member) .member = read_number(fields, key),
#define GET_TEXT(key, member) .member = pg_pairs_get(fields, key),
    return (struct pg_tag_wait){WAIT_FIELDS(GET_NUMBER, GET_TEXT)};
}

bool pg_tag_read(struct pg_pool *pool, const char *comment, struct pg_tag *tag)
{
    pg_pairs fields = pg_tag_read_fields(pool, pg_admin_comment_get(pool, comment));
    *tag = (struct pg_tag){
        .profile = pg_pairs_get(fields, "profile"),
        .name = pg_pairs_get(fields, "name"),
        .tokens = pg_pairs_get_all(pool, fields, "token"),
        .binds = pg_pairs_get_all(pool, fields, "bind"),
        .addresses = pg_pairs_get_all(pool, fields, PG_TAG_ADDRESS),
        .observe = pg_equal(pg_pairs_get(fields, "mode"), "observe"),
        .wait = read_wait(fields),
        .reason = pg_pairs_get(fields, "reason"),
        .node = pg_pairs_get(fields, "node"),
        .started = pg_pairs_get(fields, "started"),
        .warnings = pg_pairs_get_all(pool, fields, "warn"),
        .submission = pg_pairs_get(fields, PG_TAG_SUBMISSION),
        .carried = pg_pairs_nested(pool, fields, PG_TAG_CARRIED),
    };
    for (enum pg_launch_mark mark = PG_LAUNCH_STARTED; mark <= PG_LAUNCH_REFUSED; mark++)
        if (pg_equal(pg_pairs_get(fields, "launch"), launch_marks[mark]))
            tag->launch = mark;
    PG_EACH (field, fields)
        if (!pg_tag_reserves(field->key))
            PG_PUSH(pool, &tag->captures, *field);
    return !pg_empty(tag->profile);
}

const char *pg_tag_format_fields(struct pg_pool *pool, pg_pairs fields)
{
    struct pg_text text = {.pool = pool};
    PG_EACH (field, fields)
        add_field(&text, field->key, field->value);
    return pg_text_string(&text);
}
