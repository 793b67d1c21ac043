/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit_lua/request.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

enum {
    IS_TEXT,
    IS_NUMBER,
    IS_LIST
};

/* Kept small, since each call walks the table with cold caches. */
struct member {
    const char *name;
    uint8_t type;
    uint16_t at;
    uint8_t size;      /* of a number */
    uint16_t count_at; /* of a list */
};

#define AT(name) offsetof(job_desc_msg_t, name)
#define TEXT(name) {#name, IS_TEXT, AT(name), 0, 0},
#define NUMBER(name) {#name, IS_NUMBER, AT(name), sizeof(((job_desc_msg_t *)0)->name), 0},

static const struct member members[] = {
#include "job_submit_lua/members.def"
    {"argv", IS_LIST, AT(argv), 0, AT(argc)},
    {"environment", IS_LIST, AT(environment), 0, AT(env_size)},
    {"spank_job_env", IS_LIST, AT(spank_job_env), 0, AT(spank_job_env_size)},
};
#define EACH_MEMBER(member)                                                                        \
    for (const struct member *(member) = members; (member) < members + PG_COUNT(members);          \
         (member)++)

static void *place(const job_desc_msg_t *request, size_t at)
{
    return (char *)request + at;
}

static char **text_of(const job_desc_msg_t *request, const struct member *member)
{
    return place(request, member->at);
}

static char ***items_of(const job_desc_msg_t *request, const struct member *member)
{
    return place(request, member->at);
}

static uint32_t count_of(const job_desc_msg_t *request, const struct member *member)
{
    return *items_of(request, member) ? *(uint32_t *)place(request, member->count_at) : 0;
}

static void set_list(job_desc_msg_t *request, const struct member *member, char **items,
                     uint32_t count)
{
    *items_of(request, member) = items;
    *(uint32_t *)place(request, member->count_at) = count;
}

static uint64_t number_of(const job_desc_msg_t *request, const struct member *member)
{
    const void *number = place(request, member->at);
    switch (member->size) {
    case sizeof(uint8_t):
        return *(const uint8_t *)number;
    case sizeof(uint16_t):
        return *(const uint16_t *)number;
    case sizeof(uint32_t):
        return *(const uint32_t *)number;
    default:
        return *(const uint64_t *)number;
    }
}

static void set_number(job_desc_msg_t *request, const struct member *member, uint64_t value)
{
    void *number = place(request, member->at);
    switch (member->size) {
    case sizeof(uint8_t):
        *(uint8_t *)number = (uint8_t)value;
        break;
    case sizeof(uint16_t):
        *(uint16_t *)number = (uint16_t)value;
        break;
    case sizeof(uint32_t):
        *(uint32_t *)number = (uint32_t)value;
        break;
    default:
        *(uint64_t *)number = value;
    }
}

static bool is_same_text(const char *one, const char *other)
{
    return one == other || pg_equal(one, other);
}

static bool is_same(const job_desc_msg_t *one, const job_desc_msg_t *other,
                    const struct member *member)
{
    if (member->type == IS_NUMBER)
        return number_of(one, member) == number_of(other, member);
    if (member->type == IS_TEXT)
        return is_same_text(*text_of(one, member), *text_of(other, member));
    char **left = *items_of(one, member);
    char **right = *items_of(other, member);
    uint32_t count = count_of(one, member);
    if (!left || !right || left == right)
        return left == right;
    if (count != count_of(other, member))
        return false;
    for (uint32_t i = 0; i < count; i++)
        if (!is_same_text(left[i], right[i]))
            return false;
    return true;
}

static void encode_list(struct pg_pool *pool, pg_pairs *message, const job_desc_msg_t *request,
                        const struct member *member)
{
    char **items = *items_of(request, member);
    if (!items) {
        pg_pairs_add(pool, message, member->name, NULL);
        return;
    }
    uint32_t count = count_of(request, member);
    pg_pairs_add_number(pool, message, member->name, count);
    for (uint32_t i = 0; i < count; i++)
        pg_pairs_add(pool, message, "", items[i]);
}

void pg_job_submit_lua_request_encode(struct pg_pool *pool, pg_pairs *message,
                                      const job_desc_msg_t *base, const job_desc_msg_t *request)
{
    EACH_MEMBER(member)
    {
        if (is_same(base, request, member))
            continue;
        if (member->type == IS_NUMBER)
            pg_pairs_add_number(pool, message, member->name, (long long)number_of(request, member));
        else if (member->type == IS_TEXT)
            pg_pairs_add(pool, message, member->name, *text_of(request, member));
        else
            encode_list(pool, message, request, member);
    }
}

/* A message has its members in the table's order, so the search starts at the last one found. */
static const struct member *find(const char *name, size_t *start)
{
    for (size_t i = 0; i < PG_COUNT(members); i++) {
        const struct member *member = &members[*start];
        *start = *start + 1 < PG_COUNT(members) ? *start + 1 : 0;
        if (*member->name == *name && strcmp(member->name, name) == 0)
            return member;
    }
    return NULL;
}

static bool decode_number(const char *text, job_desc_msg_t *view, const struct member *member)
{
    if (pg_empty(text))
        return false;
    char *end;
    errno = 0;
    set_number(view, member, strtoull(text, &end, 10));
    return !errno && !*end;
}

/* Leaves `at` on the list's last pair. */
static bool decode_list(struct pg_pool *pool, pg_pairs message, size_t *at, job_desc_msg_t *view,
                        const struct member *member)
{
    const char *length = message.items[*at].value;
    uint64_t count = 0;
    if (length && !pg_parse_number(length, message.count - *at - 1, &count))
        return false;
    char **items = length ? pg_alloc(pool, count + 1, sizeof(char *)) : NULL;
    for (size_t i = 0; i < count; i++) {
        const struct pg_pair *item = &message.items[++*at];
        if (*item->key)
            return false;
        items[i] = (char *)item->value;
    }
    set_list(view, member, items, (uint32_t)count);
    return true;
}

bool pg_job_submit_lua_request_decode(struct pg_pool *pool, pg_pairs message, job_desc_msg_t *view)
{
    size_t start = 0;
    for (size_t at = 0; at < message.count; at++) {
        const struct pg_pair *pair = &message.items[at];
        if (*pair->key == '@')
            continue;
        const struct member *member = find(pair->key, &start);
        if (!member)
            return false;
        if (member->type == IS_TEXT)
            *text_of(view, member) = (char *)pair->value;
        else if (member->type == IS_NUMBER ? !decode_number(pair->value, view, member)
                                           : !decode_list(pool, message, &at, view, member))
            return false;
    }
    return true;
}

static void assign_list(const struct pg_job_submit_lua_allocator *allocator,
                        job_desc_msg_t *request, const job_desc_msg_t *view,
                        const struct member *member)
{
    char **items = *items_of(request, member);
    for (uint32_t i = count_of(request, member); i > 0; i--)
        allocator->free((void **)&items[i - 1]);
    allocator->free((void **)&items);

    char **wanted = *items_of(view, member);
    uint32_t count = count_of(view, member);
    /* Slurm walks these lists by their count in some places, and up to a NULL in others. */
    if (wanted)
        allocator->resize((void **)&items, (size_t)count + 1, sizeof(char *), true, false, __FILE__,
                          __LINE__, __func__);
    for (uint32_t i = 0; wanted && i < count; i++)
        items[i] = allocator->copy(wanted[i]);
    set_list(request, member, items, count);
}

void pg_job_submit_lua_request_assign(const struct pg_job_submit_lua_allocator *allocator,
                                      job_desc_msg_t *request, const job_desc_msg_t *view)
{
    EACH_MEMBER(member)
    {
        if (is_same(request, view, member))
            continue;
        if (member->type == IS_NUMBER) {
            set_number(request, member, number_of(view, member));
        } else if (member->type == IS_TEXT) {
            allocator->free((void **)text_of(request, member));
            *text_of(request, member) = allocator->copy(*text_of(view, member));
        } else {
            assign_list(allocator, request, view, member);
        }
    }
}
