/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which sources an operator has stopped, or a failing Prolog has. */
#ifndef PG_CORE_PAUSES_H
#define PG_CORE_PAUSES_H

#include <time.h>

#include "base/list.h"

#define PG_MOST_PAUSES 128
#define PG_ANY_USER UINT32_MAX

/* Holds no pointer. */
struct pg_pause {
    char profile[72];   /* "" for a free place */
    uint32_t user_id;   /* or PG_ANY_USER */
    char captures[512]; /* that a source must have, as pg_pause_captures gives them */

    char by[64], reason[200];
    bool is_automatic; /* for prolog-failed */
    time_t since;
    time_t until; /* 0: until it is resumed */

    uint32_t hold_s; /* the profile's BackoffMax, so the longest that a pilot is put off at once */
    bool is_idle;    /* the profile is not enforced, so nothing waits */
};

struct pg_pauses {
    size_t count;
    struct pg_pause items[PG_MOST_PAUSES];
};

/* Such as "site=STFC,queue=long,", in the tag's encoding. */
const char *pg_pause_captures(struct pg_pool *pool, pg_pairs captures);

/* Does it hold for these sources at that time? It allocates nothing, so a lock may be held. */
bool pg_pause_covers(const struct pg_pause *pause, const char *profile, uint32_t user_id,
                     const char *captures, time_t now);
/* Of those that cover them and are not idle, the one that ends last; or NULL. */
const struct pg_pause *pg_pauses_find(const struct pg_pause *pauses, size_t count,
                                      const char *profile, uint32_t user_id, const char *captures,
                                      time_t now);

/* Replaces one for the same sources. False if there is no room. */
bool pg_pauses_add(struct pg_pauses *pauses, const struct pg_pause *pause, time_t now);
/* Removes those that are over, and those whose sources `scope` all covers. It may be NULL. */
void pg_pauses_remove(struct pg_pauses *pauses, const struct pg_pause *scope, time_t now);

#endif
