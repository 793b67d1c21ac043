/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/members.h"

#include <stdio.h>

static long long number_at(const void *place, size_t size)
{
    if (size == sizeof(bool))
        return *(const bool *)place;
    return size == sizeof(uint32_t) ? *(const uint32_t *)place : *(const int64_t *)place;
}

void pg_members_encode(struct pg_pool *pool, pg_pairs *pairs, const struct pg_member *members,
                       const void *from)
{
    for (const struct pg_member *member = members; member->key; member++) {
        const void *place = (const char *)from + member->offset;
        if (member->is_array)
            pg_pairs_add(pool, pairs, member->key, place);
        else if (!member->size && *(const char *const *)place)
            pg_pairs_add(pool, pairs, member->key, *(const char *const *)place);
        else if (member->size && number_at(place, member->size))
            pg_pairs_add_number(pool, pairs, member->key, number_at(place, member->size));
    }
}

void pg_members_decode(pg_pairs pairs, const struct pg_member *members, void *to)
{
    for (const struct pg_member *member = members; member->key; member++) {
        void *place = (char *)to + member->offset;
        const char *text = pg_pairs_get(pairs, member->key);
        if (!text)
            continue;
        if (member->is_array)
            snprintf(place, member->size, "%s", text);
        else if (!member->size)
            *(const char **)place = text;
        else if (member->size == sizeof(bool))
            *(bool *)place = pg_pairs_get_number(pairs, member->key, 0);
        else if (member->size == sizeof(uint32_t))
            *(uint32_t *)place = (uint32_t)pg_pairs_get_number(pairs, member->key, 0);
        else
            *(int64_t *)place = pg_pairs_get_number(pairs, member->key, 0);
    }
}
