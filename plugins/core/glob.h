/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Patterns for names: *, ?, [a-z], [!a-z], \x, and {word}, which captures one byte or more. */
#ifndef PG_CORE_GLOB_H
#define PG_CORE_GLOB_H

#include "base/error.h"
#include "base/list.h"

#define PG_GLOB_MAX_BYTES 256

bool pg_glob_valid(struct pg_pool *pool, const char *pattern, struct pg_error *error);

/*
 * Matches a valid pattern against all of `text`, and on success adds its captures. Each wildcard
 * takes as much as it can, from the left. There is no backtracking: time is linear in the text.
 */
bool pg_glob_match(struct pg_pool *pool, const char *pattern, const char *text, pg_pairs *captures);

/* The names that a valid pattern captures. */
pg_strings pg_glob_captures(struct pg_pool *pool, const char *pattern);

/* A valid pattern with its letters in lower case. Its captures keep their names. */
const char *pg_glob_lower_case(struct pg_pool *pool, const char *pattern);

/* A short text that a valid pattern matches, unless a class of it takes no printable byte. */
const char *pg_glob_example(struct pg_pool *pool, const char *pattern);

#endif
