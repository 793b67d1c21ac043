/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/blame_prolog.h"

#include <stdio.h>
#include <string.h>

#include "core/blame_node.h"

/* So many nodes may be drained by a source's Prolog, with no start of its pilots elsewhere. */
#define MOST_DRAINED 2
#define SAME_WAVE_S 2

static struct pg_pause pause_of(const struct pg_backoff_source *source,
                                const struct pg_journal_entry *entry,
                                const struct pg_backoff_pilot *pilot)
{
    struct pg_pause pause = {.user_id = source->user_id,
                             .by = "pilotguard",
                             .is_automatic = true,
                             .since = entry->time,
                             .hold_s = source->hold_s,
                             .is_idle = source->observe};
    snprintf(pause.profile, sizeof pause.profile, "%s", source->profile);
    /* What is cut off makes the pause hold for more sources, and not for none. */
    snprintf(pause.captures, sizeof pause.captures, "%s", pilot->pause_captures);
    char *comma = strrchr(pause.captures, ',');
    *(comma ? comma + 1 : pause.captures) = '\0';
    snprintf(pause.reason, sizeof pause.reason, "prolog-failed on %u nodes, last on %s",
             source->prolog_failures, entry->node ? entry->node : "an unknown one");
    return pause;
}

void pg_blame_prolog(struct pg_backoff *table, struct pg_backoff_source *source,
                     const struct pg_journal_entry *entry, const struct pg_backoff_pilot *pilot)
{
    uint64_t node = pg_node_hash(entry->node);
    /* One node fails as many pilots as it has slots. */
    if (source->started_at >= pilot->started_at - SAME_WAVE_S ||
        (source->prolog_failures && node == source->drained_node))
        return;
    source->drained_node = node;
    if (++source->prolog_failures < MOST_DRAINED ||
        pg_pauses_find(table->pauses.items, table->pauses.count, source->profile, source->user_id,
                       pilot->pause_captures, entry->time))
        return;
    struct pg_pause pause = pause_of(source, entry, pilot);
    pg_pauses_add(&table->pauses, &pause, entry->time);
}

void pg_acquit_prolog(struct pg_backoff *table, struct pg_backoff_source *source,
                      const struct pg_backoff_pilot *pilot, time_t now)
{
    PG_EACH (pause, table->pauses) {
        if (pause->is_automatic &&
            pg_pause_covers(pause, source->profile, source->user_id, pilot->pause_captures, now)) {
            pause->until = now;
            table->version++;
        }
    }
    table->version += source->prolog_failures > 0;
    source->prolog_failures = 0;
}
