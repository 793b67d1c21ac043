/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one list: a growing array of any type, and its two common forms. */
#ifndef PG_BASE_LIST_H
#define PG_BASE_LIST_H

#include <stdint.h>
#include <stdlib.h>

#include "base/pool.h"

/* Starts as {0}. Pushing may move the items. */
#define PG_LIST(type)                                                                              \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Appends a value, which must not itself push to the list. */
#define PG_PUSH(pool, list, ...)                                                                   \
    (*(__typeof__((list)->items))pg_list_room(pool, list, sizeof(__typeof__(*(list)->items))) =    \
         (__VA_ARGS__),                                                                            \
     (void)(list)->count++)

/* Loops with `item` pointing at each element in turn. */
#define PG_EACH(item, list)                                                                        \
    for (__typeof__(*(list).items) *(item) = (list).items;                                         \
         (item) && (item) < (list).items + (list).count; (item)++)

/* qsort, which may not be given the NULL of an empty list. */
#define PG_SORT(list, order)                                                                       \
    ((list).count                                                                                  \
         ? qsort((void *)(list).items, (list).count, sizeof(__typeof__(*(list).items)), order)     \
         : (void)0)

/* Makes room after the last item of any list, and returns it. */
void *pg_list_room(struct pg_pool *pool, void *list, size_t size) __attribute__((returns_nonnull));

typedef PG_LIST(uint32_t) pg_ids;
typedef PG_LIST(const char *) pg_strings;

bool pg_ids_have(pg_ids ids, uint32_t wanted);
bool pg_strings_have(pg_strings strings, const char *wanted);

/* For PG_SORT: as strcmp orders them. */
int pg_strings_order(const void *one, const void *other);

/* A list of its own, so that pushing to it leaves the original alone. */
pg_strings pg_strings_copy(struct pg_pool *pool, pg_strings strings);

/* Keys keep their order and may repeat. A value may be NULL. */
struct pg_pair {
    const char *key, *value;
};
typedef PG_LIST(struct pg_pair) pg_pairs;

void pg_pairs_add(struct pg_pool *pool, pg_pairs *pairs, const char *key, const char *value);
void pg_pairs_add_all(struct pg_pool *pool, pg_pairs *pairs, const char *key, pg_strings values);
void pg_pairs_add_number(struct pg_pool *pool, pg_pairs *pairs, const char *key, long long value);

/* The first pair of a key, even if it has no value; or NULL. */
struct pg_pair *pg_pairs_find(pg_pairs pairs, const char *key);

/* The first value of a key, or NULL. */
const char *pg_pairs_get(pg_pairs pairs, const char *key);
pg_strings pg_pairs_get_all(struct pg_pool *pool, pg_pairs pairs, const char *key);
long long pg_pairs_get_number(pg_pairs pairs, const char *key, long long otherwise);

#endif
