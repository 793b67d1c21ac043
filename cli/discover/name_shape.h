/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the names of a program's jobs have in common. A name is words with separators between them,
 * and its stem is the first word that is no number or hash. Names with the same stem and the same
 * separators have one shape.
 */
#ifndef PG_CLI_DISCOVER_NAME_SHAPE_H
#define PG_CLI_DISCOVER_NAME_SHAPE_H

#include <stdint.h>

#include "base/pool.h"

struct pg_name_shape {
    const char *skeleton; /* the same for all names of the shape, such as "glidein-*-*" */
    const char *example;  /* the start of the first name */
    /* A bit for each word: in some name it differs from the example, has a digit, has a letter. */
    uint16_t differs, has_digit, has_letter;
};

/* Is it what Slurm calls a job that was given no name? That says nothing of the job. */
bool pg_name_is_default(const char *name);

const char *pg_name_skeleton(struct pg_pool *pool, const char *name);

/*
 * The stem of "pilotfa3c" is "pilotfa", though its hash may be "fa3c". This gives the name with a
 * stem that is one letter shorter, "pilotf03c"; or NULL if that letter cannot be a hash's.
 */
const char *pg_name_shorten_stem(struct pg_pool *pool, const char *name);

struct pg_name_shape pg_name_shape_of(struct pg_pool *pool, const char *name);

/* Widens the shape to take in another name with its skeleton. */
void pg_name_shape_add(struct pg_name_shape *shape, const char *name);

/* Do letters and digits that change follow the stem at once, as in "pilot7f3a"? */
bool pg_name_shape_has_hash_after_stem(const struct pg_name_shape *shape);

/* Widens the shape to take in another, whose example gave `shortened` with this one's skeleton. */
void pg_name_shape_merge(struct pg_name_shape *shape, const struct pg_name_shape *other,
                         const char *shortened);

/* Letters alone; "" if the names have no stem. */
const char *pg_name_shape_stem(struct pg_pool *pool, const struct pg_name_shape *shape);

/* Do the names hold a counter, a time or a hash that changes? */
bool pg_name_shape_is_numbered(const struct pg_name_shape *shape);

/* A pattern for all the names. Whatever they hold, it can stand unquoted in pilotguard.conf. */
const char *pg_name_shape_pattern(struct pg_pool *pool, const struct pg_name_shape *shape);

#endif
