/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/pairs_codec.h"

#include <string.h>

void pg_pairs_encode(struct pg_text *bytes, pg_pairs message)
{
    PG_EACH (pair, message) {
        pg_text_add(bytes, pair->key);
        if (pair->value) {
            pg_text_add_char(bytes, '=');
            pg_text_add(bytes, pair->value);
        }
        pg_text_add_char(bytes, '\0');
    }
}

bool pg_pairs_decode(struct pg_pool *pool, char *bytes, size_t length, pg_pairs *message)
{
    *message = (pg_pairs){0};
    if (length && bytes[length - 1] != '\0')
        return false;
    for (size_t at = 0; at < length;) {
        char *key = bytes + at;
        at += strlen(key) + 1;
        char *value = strchr(key, '=');
        if (value)
            *value++ = '\0';
        pg_pairs_add(pool, message, key, value);
    }
    return true;
}

void pg_pairs_nest(struct pg_pool *pool, pg_pairs *message, const char *prefix, pg_pairs inner)
{
    PG_EACH (pair, inner)
        pg_pairs_add(pool, message, pg_concat(pool, prefix, pair->key), pair->value);
}

pg_pairs pg_pairs_nested(struct pg_pool *pool, pg_pairs message, const char *prefix)
{
    pg_pairs inner = {0};
    PG_EACH (pair, message) {
        const char *key = pg_after(pair->key, prefix);
        if (key)
            pg_pairs_add(pool, &inner, key, pair->value);
    }
    return inner;
}
