/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/list.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

void *pg_list_room(struct pg_pool *pool, void *list, size_t size)
{
    PG_LIST(char) any;
    memcpy(&any, list, sizeof any);
    if (!any.items || any.count >= any.capacity) {
        any.capacity = any.count < 4 ? 8 : any.count * 2;
        char *larger = pg_alloc(pool, any.capacity, size);
        any.items = any.items ? memcpy(larger, any.items, any.count * size) : larger;
        memcpy(list, &any, sizeof any);
    }
    return any.items + any.count * size;
}

bool pg_ids_have(pg_ids ids, uint32_t wanted)
{
    PG_EACH (id, ids)
        if (*id == wanted)
            return true;
    return false;
}

bool pg_strings_have(pg_strings strings, const char *wanted)
{
    PG_EACH (string, strings)
        if (*string == wanted || (*string && wanted && strcmp(*string, wanted) == 0))
            return true;
    return false;
}

int pg_strings_order(const void *one, const void *other)
{
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

pg_strings pg_strings_copy(struct pg_pool *pool, pg_strings strings)
{
    pg_strings copy = {0};
    PG_EACH (string, strings)
        PG_PUSH(pool, &copy, *string);
    return copy;
}

void pg_pairs_add(struct pg_pool *pool, pg_pairs *pairs, const char *key, const char *value)
{
    PG_PUSH(pool, pairs, (struct pg_pair){key, value});
}

void pg_pairs_add_all(struct pg_pool *pool, pg_pairs *pairs, const char *key, pg_strings values)
{
    PG_EACH (value, values)
        pg_pairs_add(pool, pairs, key, *value);
}

void pg_pairs_add_number(struct pg_pool *pool, pg_pairs *pairs, const char *key, long long value)
{
    size_t size = sizeof "-9223372036854775808";
    char *digits = (char *)pg_alloc(pool, size, 1) + size - 1;
    /* With cold caches, printf would take microseconds of a hook's time. */
    unsigned long long rest = value < 0 ? -(unsigned long long)value : (unsigned long long)value;
    do
        *--digits = (char)('0' + rest % 10);
    while (rest /= 10);
    if (value < 0)
        *--digits = '-';
    pg_pairs_add(pool, pairs, key, digits);
}

struct pg_pair *pg_pairs_find(pg_pairs pairs, const char *key)
{
    PG_EACH (pair, pairs)
        if (*pair->key == *key && strcmp(pair->key, key) == 0)
            return pair;
    return NULL;
}

const char *pg_pairs_get(pg_pairs pairs, const char *key)
{
    const struct pg_pair *pair = pg_pairs_find(pairs, key);
    return pair ? pair->value : NULL;
}

pg_strings pg_pairs_get_all(struct pg_pool *pool, pg_pairs pairs, const char *key)
{
    pg_strings values = {0};
    PG_EACH (pair, pairs)
        if (pair->value && strcmp(pair->key, key) == 0)
            PG_PUSH(pool, &values, pair->value);
    return values;
}

long long pg_pairs_get_number(pg_pairs pairs, const char *key, long long otherwise)
{
    const char *text = pg_pairs_get(pairs, key);
    if (!text || !*text)
        return otherwise;
    char *end;
    errno = 0;
    long long number = strtoll(text, &end, 10);
    return errno || *end ? otherwise : number;
}
