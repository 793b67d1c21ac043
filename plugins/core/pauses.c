/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/pauses.h"

#include <string.h>

#include "base/text.h"
#include "core/tag.h"

const char *pg_pause_captures(struct pg_pool *pool, pg_pairs captures)
{
    return captures.count ? pg_concat(pool, pg_tag_format_fields(pool, captures), ",") : "";
}

static const char *next_field(const char *field)
{
    const char *comma = strchr(field, ',');
    return comma ? comma + 1 : strchr(field, '\0');
}

static bool has_field(const char *fields, const char *wanted)
{
    while (*fields && strncmp(fields, wanted, (size_t)(next_field(wanted) - wanted)) != 0)
        fields = next_field(fields);
    return *fields;
}

static bool is_over(const struct pg_pause *pause, time_t now)
{
    return pause->until && pause->until <= now;
}

bool pg_pause_covers(const struct pg_pause *pause, const char *profile, uint32_t user_id,
                     const char *captures, time_t now)
{
    if (is_over(pause, now) || !pg_equal(pause->profile, profile) ||
        (pause->user_id != PG_ANY_USER && pause->user_id != user_id))
        return false;
    for (const char *wanted = pause->captures; *wanted; wanted = next_field(wanted))
        if (!has_field(captures, wanted))
            return false;
    return true;
}

const struct pg_pause *pg_pauses_find(const struct pg_pause *pauses, size_t count,
                                      const char *profile, uint32_t user_id, const char *captures,
                                      time_t now)
{
    const struct pg_pause *last = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct pg_pause *pause = &pauses[i];
        bool is_later = !last || (last->until && (!pause->until || pause->until > last->until));
        if (is_later && !pause->is_idle && pg_pause_covers(pause, profile, user_id, captures, now))
            last = pause;
    }
    return last;
}

static bool is_within(const struct pg_pause *pause, const struct pg_pause *scope)
{
    return pg_pause_covers(scope, pause->profile, pause->user_id, pause->captures, 0);
}

bool pg_pauses_add(struct pg_pauses *pauses, const struct pg_pause *pause, time_t now)
{
    size_t at = 0;
    pg_pauses_remove(pauses, NULL, now);
    while (at < pauses->count &&
           !(is_within(pause, &pauses->items[at]) && is_within(&pauses->items[at], pause)))
        at++;
    if (at == PG_MOST_PAUSES)
        return false;
    pauses->items[at] = *pause;
    pauses->count += at == pauses->count;
    return true;
}

void pg_pauses_remove(struct pg_pauses *pauses, const struct pg_pause *scope, time_t now)
{
    size_t kept = 0;
    PG_EACH (pause, *pauses)
        if (!is_over(pause, now) && !(scope && is_within(pause, scope)))
            pauses->items[kept++] = *pause;
    pauses->count = kept;
}
