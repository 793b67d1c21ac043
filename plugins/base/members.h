/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A struct's texts and whole numbers as pairs, by a table of its members. */
#ifndef PG_BASE_MEMBERS_H
#define PG_BASE_MEMBERS_H

#include "base/list.h"

struct pg_member {
    const char *key; /* NULL ends a table */
    uint16_t offset;
    uint16_t size; /* of a bool, a 32-bit number without a sign, or a 64-bit one; 0 for a text */
    bool is_array; /* of characters. A text that does not fit is cut. */
};

#define PG_MEMBER(type, key, member)                                                                                                                                                   \
    {                                                                                                                                                                                  \
        key, offsetof(type, member), _Generic(((type *)0)->member, const char *: 0, default: sizeof(((type *)0)->member)), _Generic(((type *)0)->member, char *: true, default: false) \
    }

/* Leaves out what is 0 or NULL. */
void pg_members_encode(struct pg_pool *pool, pg_pairs *pairs, const struct pg_member *members,
                       const void *from);
/* Members that the pairs lack stay as they are. */
void pg_members_decode(pg_pairs pairs, const struct pg_member *members, void *to);

#endif
