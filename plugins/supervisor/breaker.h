/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How long a call of a worker may take, so that runaways cannot hold the controller.
 *
 * A runaway is a call that costs its worker, by time, by memory or by a crash. A call that is
 * answered, even with an error, is harmless. Long runaways may take a tenth of the time, and short
 * ones a twelfth: under a fifth in all. So after a long one, calls get short deadlines for a while.
 */
#ifndef PG_SUPERVISOR_BREAKER_H
#define PG_SUPERVISOR_BREAKER_H

#include "os/clock.h"

#define PG_BREAKER_SOURCE_RUNAWAYS 3 /* in a row from one source, to skip that source */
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
    pg_deadline long_paid_at, short_paid_at; /* when the time that was lost has been made up */
    pg_deadline waited_until;                /* the end of the last wait that was counted */
    pg_millis answered_in[4];                /* the latest calls that were answered */
};

bool pg_breaker_skips(const struct pg_breaker *breaker, uint64_t source, pg_deadline now);

/* Is any source skipped, or must every call do without? */
bool pg_breaker_skips_any(const struct pg_breaker *breaker, pg_deadline now);

/* The short deadline of a call, or of a wait for a worker to start; 0 if it must do without. */
pg_millis pg_breaker_spare_time(const struct pg_breaker *breaker, uint64_t source, pg_deadline now);

/* What a sound call may need: half as much again as the slower of the latest, bar one. */
pg_millis pg_breaker_usual_need(const struct pg_breaker *breaker);

/* The whole timeout while no long runaway is unpaid. Else the spare time, or that need. */
pg_millis pg_breaker_allowance(const struct pg_breaker *breaker, uint64_t source, pg_millis timeout,
                               pg_deadline now);

void pg_breaker_note_answer(struct pg_breaker *breaker, uint64_t source, pg_millis took);
void pg_breaker_note_loss(struct pg_breaker *breaker, pg_millis lost, pg_deadline now);

/* Hooks that wait in vain side by side hold the controller only once. */
void pg_breaker_note_wait(struct pg_breaker *breaker, pg_deadline began, pg_deadline now);

/* True if the source is skipped from this runaway on, and was not before. */
bool pg_breaker_note_runaway(struct pg_breaker *breaker, uint64_t source, pg_deadline now);

#endif
