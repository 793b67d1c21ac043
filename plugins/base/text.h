/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one string builder, and small things done to strings. */
#ifndef PG_BASE_TEXT_H
#define PG_BASE_TEXT_H

#include <stdarg.h>
#include <stdint.h>

#include "base/list.h"

/* Starts as {.pool = pool}. */
struct pg_text {
    struct pg_pool *pool;
    char *bytes;
    size_t length, capacity;
};

void pg_text_add(struct pg_text *text, const char *string);
void pg_text_add_bytes(struct pg_text *text, const char *bytes, size_t length);
void pg_text_add_char(struct pg_text *text, char byte);
void pg_text_format(struct pg_text *text, const char *format, ...) PG_PRINTF(2);
/* What was built so far, with a NUL after it; never NULL. */
char *pg_text_string(struct pg_text *text) __attribute__((returns_nonnull));

/* NULL gives NULL. */
char *pg_copy(struct pg_pool *pool, const char *string);
char *pg_copy_bytes(struct pg_pool *pool, const char *bytes, size_t length);
char *pg_concat(struct pg_pool *pool, const char *front, const char *back);
char *pg_format(struct pg_pool *pool, const char *format, ...) PG_PRINTF(2);
char *pg_vformat(struct pg_pool *pool, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));

/* These three take NULL, which equals only itself. */
bool pg_empty(const char *string);
bool pg_equal(const char *one, const char *other);
/* The rest of the string if it starts with prefix, else NULL. */
const char *pg_after(const char *string, const char *prefix);

bool pg_ends_with(const char *string, const char *suffix);

/* The items between separators, less the empty ones. NULL has none. */
pg_strings pg_split(struct pg_pool *pool, const char *string, char separator);
char *pg_join(struct pg_pool *pool, pg_strings strings, const char *separator);

/* Without white space at either end. */
char *pg_trim(struct pg_pool *pool, const char *string);

/* With a to z for A to Z, in any locale. NULL gives NULL. */
char *pg_lower_case(struct pg_pool *pool, const char *string);

/* Without a UTF-8 byte order mark in front. */
const char *pg_skip_bom(const char *string);

/*
 * One line of valid UTF-8, safe for a log, a terminal or JSON: control characters and stray bytes
 * are spelt \xNN. Users' text passes through this on its way into any message.
 */
const char *pg_printable(struct pg_pool *pool, const char *string);

/* FNV-1a: tells texts apart, and is no defence against someone who picks them. */
uint64_t pg_hash(const char *bytes, size_t length);

/* Accepts digits alone, up to `most`. */
bool pg_parse_number(const char *string, uint64_t most, uint64_t *number);

/* The candidate that `word` is most probably a misspelling of, or NULL. */
const char *pg_closest(const char *word, pg_strings candidates);

/* For the end of a message: "; did you mean ...?" with that candidate, or "". */
const char *pg_suggest(struct pg_pool *pool, const char *word, pg_strings candidates);

#endif
