/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Pairs as bytes, for the channels between processes and for saved files: each pair is "key=value"
 * or, for a NULL value, "key", and ends with a NUL. A key holds no '='.
 */
#ifndef PG_BASE_PAIRS_CODEC_H
#define PG_BASE_PAIRS_CODEC_H

#include "base/text.h"

void pg_pairs_encode(struct pg_text *bytes, pg_pairs message);

/* Decodes in place: the pairs point into `bytes`. False if the last pair is cut short. */
bool pg_pairs_decode(struct pg_pool *pool, char *bytes, size_t length, pg_pairs *message);

/* Adds each pair of `inner` with the prefix before its key, and takes such pairs out again. */
void pg_pairs_nest(struct pg_pool *pool, pg_pairs *message, const char *prefix, pg_pairs inner);
pg_pairs pg_pairs_nested(struct pg_pool *pool, pg_pairs message, const char *prefix);

#endif
