/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "policy/breaker.h"

#include <string.h>

#define RETRY_NS (PG_BREAKER_RETRY_MS * 1000000)

/* The source's index, or source_count if it is not listed. */
static size_t find(const struct pg_breaker *breaker, uint64_t source)
{
    size_t at = 0;
    while (at < breaker->source_count && breaker->sources[at].source != source)
        at++;
    return at;
}

static bool source_is_skipped(const struct pg_breaker_source *entry, pg_deadline now)
{
    return entry->runaways >= PG_BREAKER_SOURCE_RUNAWAYS && now < entry->retry_at;
}

static bool all_are_tripped(const struct pg_breaker *breaker)
{
    return breaker->all.runaways >= PG_BREAKER_ALL_RUNAWAYS &&
           breaker->all.source_count == PG_BREAKER_ALL_SOURCES;
}

enum pg_breaker_scope pg_breaker_skips(const struct pg_breaker *breaker, uint64_t source,
                                       pg_deadline now)
{
    size_t at = find(breaker, source);
    bool listed = at < breaker->source_count;
    if (listed && source_is_skipped(&breaker->sources[at], now))
        return PG_BREAKER_SOURCE;
    return now < (listed ? breaker->all.retry_listed_at : breaker->all.retry_unlisted_at)
               ? PG_BREAKER_ALL
               : PG_BREAKER_NOBODY;
}

bool pg_breaker_skips_any(const struct pg_breaker *breaker, pg_deadline now)
{
    for (size_t i = 0; i < breaker->source_count; i++)
        if (source_is_skipped(&breaker->sources[i], now))
            return true;
    return now < breaker->all.retry_listed_at || now < breaker->all.retry_unlisted_at;
}

void pg_breaker_note_answer(struct pg_breaker *breaker, uint64_t source)
{
    size_t at = find(breaker, source);
    if (at < breaker->source_count)
        breaker->sources[at] = breaker->sources[--breaker->source_count];
    memset(&breaker->all, 0, sizeof breaker->all);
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

static void count_for_all(struct pg_breaker *breaker, uint64_t source)
{
    breaker->all.runaways++;
    for (size_t i = 0; i < breaker->all.source_count; i++)
        if (breaker->all.sources[i] == source)
            return;
    if (breaker->all.source_count < PG_BREAKER_ALL_SOURCES)
        breaker->all.sources[breaker->all.source_count++] = source;
}

enum pg_breaker_scope pg_breaker_note_runaway(struct pg_breaker *breaker, uint64_t source,
                                              pg_deadline now)
{
    size_t at = find(breaker, source);
    bool listed = at < breaker->source_count;
    struct pg_breaker_source *entry = listed ? &breaker->sources[at] : add_source(breaker, source);
    entry->runaways++;
    entry->retry_at = now + RETRY_NS;

    bool were_tripped = all_are_tripped(breaker);
    count_for_all(breaker, source);
    if (were_tripped) {
        *(listed ? &breaker->all.retry_listed_at : &breaker->all.retry_unlisted_at) =
            entry->retry_at;
    } else if (all_are_tripped(breaker)) {
        breaker->all.retry_listed_at = breaker->all.retry_unlisted_at = entry->retry_at;
        return PG_BREAKER_ALL;
    }
    return entry->runaways == PG_BREAKER_SOURCE_RUNAWAYS ? PG_BREAKER_SOURCE : PG_BREAKER_NOBODY;
}
