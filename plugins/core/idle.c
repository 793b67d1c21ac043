/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/idle.h"

#include <inttypes.h>

#include "base/text.h"

void pg_idle_note(struct pg_pool *pool, struct pg_tag *tag, const char *node,
                  struct pg_idleness idleness)
{
    pg_strings notes = {0};
    PG_EACH (note, tag->idle_notes)
        if (!pg_after(pg_after(*note, node), "/"))
            PG_PUSH(pool, &notes, *note);
    if (idleness.since)
        PG_PUSH(pool, &notes,
                pg_format(pool, "%s/%" PRId64 "/%" PRId64, node, idleness.since, idleness.seen));
    tag->idle_notes = notes;
}

struct pg_idleness pg_idle_of_pilot(struct pg_pool *pool, const struct pg_tag *tag,
                                    uint32_t node_count, pg_unix_time resumed)
{
    struct pg_idleness whole = {0};
    if (tag->idle_notes.count != node_count)
        return whole;
    PG_EACH (note, tag->idle_notes) {
        pg_strings parts = pg_split(pool, *note, '/');
        uint64_t since;
        uint64_t seen;
        if (parts.count != 3 || !pg_parse_number(parts.items[1], UINT32_MAX, &since) ||
            !pg_parse_number(parts.items[2], UINT32_MAX, &seen) || (pg_unix_time)seen < resumed)
            return (struct pg_idleness){0};
        if ((pg_unix_time)since > whole.since)
            whole.since = (pg_unix_time)since;
        if (!whole.seen || (pg_unix_time)seen < whole.seen)
            whole.seen = (pg_unix_time)seen;
    }
    if (whole.since && whole.since < resumed)
        whole.since = resumed;
    return whole;
}
