/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "supervisor/breaker.h"

#include <string.h>

#define LONG_SHARE 10
#define SHORT_SHARE 12
#define RESERVE_MS PG_SECOND /* that short runaways may take at a stretch */
#define SHORTEST_MS 50

/* The source's index, or source_count if it is not listed. */
static size_t find(const struct pg_breaker *breaker, uint64_t source)
{
    size_t at = 0;
    while (at < breaker->source_count && breaker->sources[at].source != source)
        at++;
    return at;
}

static bool is_skipped(const struct pg_breaker_source *entry, pg_deadline now)
{
    return entry->runaways >= PG_BREAKER_SOURCE_RUNAWAYS && now < entry->retry_at;
}

static pg_millis reserve_left(const struct pg_breaker *breaker, pg_deadline now)
{
    int64_t debt_ns = breaker->short_paid_at > now ? breaker->short_paid_at - now : 0;
    return RESERVE_MS - debt_ns / PG_NS_PER_MS / SHORT_SHARE;
}

bool pg_breaker_skips(const struct pg_breaker *breaker, uint64_t source, pg_deadline now)
{
    size_t at = find(breaker, source);
    return at < breaker->source_count && is_skipped(&breaker->sources[at], now);
}

bool pg_breaker_skips_any(const struct pg_breaker *breaker, pg_deadline now)
{
    for (size_t i = 0; i < breaker->source_count; i++)
        if (is_skipped(&breaker->sources[i], now))
            return true;
    return reserve_left(breaker, now) / 2 < SHORTEST_MS;
}

/* A source that has just run away leaves half of the reserve to the others. */
pg_millis pg_breaker_spare_time(const struct pg_breaker *breaker, uint64_t source, pg_deadline now)
{
    pg_millis left = reserve_left(breaker, now);
    bool is_listed = find(breaker, source) < breaker->source_count;
    return left < (is_listed ? RESERVE_MS / 2 : 2 * SHORTEST_MS) ? 0 : left / 2;
}

/* One slow call alone may have filled a cache. */
pg_millis pg_breaker_usual_need(const struct pg_breaker *breaker)
{
    pg_millis slowest = 0;
    pg_millis second = 0;
    for (size_t i = 0; i < PG_COUNT(breaker->answered_in); i++) {
        pg_millis took = breaker->answered_in[i];
        pg_millis lesser = took < slowest ? took : slowest;
        second = lesser > second ? lesser : second;
        slowest = took > slowest ? took : slowest;
    }
    return second * 3 / 2;
}

pg_millis pg_breaker_allowance(const struct pg_breaker *breaker, uint64_t source, pg_millis timeout,
                               pg_deadline now)
{
    if (now >= breaker->long_paid_at)
        return timeout;
    pg_millis spare = pg_breaker_spare_time(breaker, source, now);
    pg_millis need = pg_breaker_usual_need(breaker);
    spare = spare && need > spare ? need : spare;
    return spare < timeout ? spare : timeout;
}

void pg_breaker_note_answer(struct pg_breaker *breaker, uint64_t source, pg_millis took)
{
    memmove(breaker->answered_in + 1, breaker->answered_in,
            sizeof breaker->answered_in - sizeof took);
    breaker->answered_in[0] = took;
    size_t at = find(breaker, source);
    if (at < breaker->source_count)
        breaker->sources[at] = breaker->sources[--breaker->source_count];
}

static void draw_on_reserve(struct pg_breaker *breaker, int64_t lost_ns, pg_deadline now)
{
    breaker->short_paid_at =
        (breaker->short_paid_at > now ? breaker->short_paid_at : now) + lost_ns * SHORT_SHARE;
}

void pg_breaker_note_loss(struct pg_breaker *breaker, pg_millis lost, pg_deadline now)
{
    if (now >= breaker->long_paid_at && lost > reserve_left(breaker, now) / 2)
        breaker->long_paid_at = now + lost * (LONG_SHARE - 1) * PG_NS_PER_MS;
    else
        draw_on_reserve(breaker, lost * PG_NS_PER_MS, now);
}

void pg_breaker_note_wait(struct pg_breaker *breaker, pg_deadline began, pg_deadline now)
{
    draw_on_reserve(breaker, now - (began > breaker->waited_until ? began : breaker->waited_until),
                    now);
    breaker->waited_until = now;
}

static struct pg_breaker_source *add_source(struct pg_breaker *breaker, uint64_t source)
{
    struct pg_breaker_source *entry = breaker->sources;
    if (breaker->source_count < PG_COUNT(breaker->sources))
        entry += breaker->source_count++;
    else
        for (size_t i = 1; i < breaker->source_count; i++)
            if (breaker->sources[i].retry_at < entry->retry_at)
                entry = &breaker->sources[i];
    *entry = (struct pg_breaker_source){.source = source};
    return entry;
}

bool pg_breaker_note_runaway(struct pg_breaker *breaker, uint64_t source, pg_deadline now)
{
    size_t at = find(breaker, source);
    struct pg_breaker_source *entry =
        at < breaker->source_count ? &breaker->sources[at] : add_source(breaker, source);
    entry->retry_at = now + PG_BREAKER_RETRY_MS * PG_NS_PER_MS;
    return ++entry->runaways == PG_BREAKER_SOURCE_RUNAWAYS;
}
