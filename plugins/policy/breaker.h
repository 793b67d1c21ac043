/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The circuit breaker of one hook: which calls to skip because they would probably run away.
 *
 * A runaway is a call that costs its worker, by time, by memory or by a crash. Each may hold the
 * controller's locks for PolicyTimeout. A call that is answered, even with an error, is harmless.
 */
#ifndef PG_POLICY_BREAKER_H
#define PG_POLICY_BREAKER_H

#include "os/clock.h"

#define PG_BREAKER_SOURCE_RUNAWAYS 3 /* in a row from one source, to skip that source */
/* So many in a row, from at least so many sources, to skip every source. */
#define PG_BREAKER_ALL_RUNAWAYS 9
#define PG_BREAKER_ALL_SOURCES 3
#define PG_BREAKER_RETRY_MS (3 * PG_SECOND)

/* Starts as {0}. A source is any number that tells its calls from others. */
struct pg_breaker {
    /* Those whose last call ran away. When it is full, the longest silent is forgotten. */
    struct pg_breaker_source {
        uint64_t source;
        unsigned runaways; /* in a row */
        pg_deadline retry_at;
    } sources[64];
    size_t source_count;

    /* Since the last call of any source that was answered. */
    struct {
        unsigned runaways;
        uint64_t sources[PG_BREAKER_ALL_SOURCES];
        size_t source_count;
        /* Listed sources are retried apart from the others, so that they cannot take every try. */
        pg_deadline retry_listed_at, retry_unlisted_at;
    } all;
};

enum pg_breaker_scope {
    PG_BREAKER_NOBODY,
    PG_BREAKER_SOURCE,
    PG_BREAKER_ALL,
};

/* Why a call of this source is to be skipped now, if it is. */
enum pg_breaker_scope pg_breaker_skips(const struct pg_breaker *breaker, uint64_t source,
                                       pg_deadline now);
bool pg_breaker_skips_any(const struct pg_breaker *breaker, pg_deadline now);

void pg_breaker_note_answer(struct pg_breaker *breaker, uint64_t source);

/* Returns who is skipped from this runaway on, and was not before. */
enum pg_breaker_scope pg_breaker_note_runaway(struct pg_breaker *breaker, uint64_t source,
                                              pg_deadline now);

#endif
