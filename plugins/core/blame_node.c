/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/blame_node.h"

#include <string.h>

/* How long the first evidence keeps a source off a node. It may have been that one pilot's. */
#define FIRST_AVOIDANCE_S 30
/* Where some of a source's pilots fail on any node, only so many in a row are evidence. */
#define STRIKES_IN_DOUBT 3

/* Hashes are saved as signed numbers, so the top bit stays clear. */
uint64_t pg_node_hash(const char *name)
{
    return name ? pg_hash(name, strlen(name)) & INT64_MAX : 0;
}

static uint32_t strikes_needed(const struct pg_backoff_source *source, time_t now)
{
    return source->flaky_until > now ? STRIKES_IN_DOUBT : 1;
}

/* A node that works after a long avoidance was repaired. Any other shows that a pilot was bad. */
static void acquit(struct pg_backoff *table, struct pg_backoff_source *source,
                   struct pg_avoided_node *node, time_t now)
{
    bool is_avoided = node->until > now;
    if (is_avoided || node->strikes <= strikes_needed(source, now))
        source->flaky_until = now + source->hold_s;
    table->version += is_avoided;
    *node = (struct pg_avoided_node){0};
}

/* What stands against the entry's node, or NULL. */
static struct pg_avoided_node *charge_of(struct pg_backoff *table, struct pg_backoff_source *source,
                                         const struct pg_journal_entry *entry)
{
    struct pg_avoided_node *node =
        pg_avoided_nodes_find(&table->nodes, source->id, entry->node, entry->time);
    if (!node || !node->witness || node->witness_due > entry->time)
        return node;
    acquit(table, source, node, entry->time);
    return NULL;
}

/*
 * Scripts fail long after they start, so a node of many slots can show many failures in a row while
 * most of its pilots are well. Only one at a time, the witness, therefore speaks for or against it.
 */
static struct pg_avoided_node *strike(struct pg_backoff *table, struct pg_backoff_source *source,
                                      const struct pg_journal_entry *entry)
{
    struct pg_avoided_node *node = charge_of(table, source, entry);
    if (!node) {
        struct pg_avoided_node fresh = {.source = source->id};
        memcpy(fresh.name, entry->node, strlen(entry->node) + 1);
        node = pg_avoided_nodes_add(&table->nodes, &fresh, entry->time);
    }
    source->streak_nodes += !node->strikes || node->streak_number != source->streak_number;
    node->streak_number = source->streak_number;
    if (source->was_refused || !node->strikes || node->witness == entry->job_id) {
        node->strikes++;
        node->witness = 0;
        node->has_refused = source->was_refused;
    }
    node->forget_at = entry->time + 2 * (time_t)source->hold_s + FIRST_AVOIDANCE_S;
    source->forget_at = source->forget_at > node->forget_at ? source->forget_at : node->forget_at;
    return node;
}

/*
 * A fault of the source, such as a missing token, looks like bad nodes while its only other nodes
 * are busy. It then costs a wave in each BackoffMax, in place of one probe.
 */
bool pg_blame_node(struct pg_backoff *table, struct pg_backoff_source *source,
                   const struct pg_profile *profile, struct pg_journal_entry *entry)
{
    const struct pg_reason *reason = pg_reason_named(entry->reason);
    time_t now = entry->time;
    if (!profile->avoid_nodes || !reason || reason->scope != PG_OF_NODE || pg_empty(entry->node) ||
        strlen(entry->node) >= sizeof table->nodes.items->name)
        return false;
    struct pg_avoided_node *node = strike(table, source, entry);
    uint32_t needed = entry->event == PG_EVENT_LEFT ? 1 : strikes_needed(source, now);
    bool has_room = source->streak_nodes <= profile->avoid_nodes;
    if (node->strikes < needed)
        return has_room;

    if (node->until <= now &&
        pg_avoided_nodes_make_room(&table->nodes, source->id, profile->avoid_nodes, now))
        has_room = false;
    /* The next probe comes later than a first avoidance ends, and must go elsewhere. */
    bool is_short =
        node->strikes == needed && !source->is_probing && source->hold_s > FIRST_AVOIDANCE_S;
    time_t longest = source->hold_s + (source->is_probing ? (time_t)source->delay_s : 0);
    node->until = now + (is_short ? FIRST_AVOIDANCE_S : longest);
    source->avoids_until = source->avoids_until > node->until ? source->avoids_until : node->until;
    entry->is_avoided = !entry->observe && node->strikes > needed;
    return has_room;
}

void pg_blame_note_start(struct pg_backoff *table, struct pg_backoff_source *source,
                         const struct pg_journal_entry *entry, time_t due)
{
    struct pg_avoided_node *node = source->failed_in ? charge_of(table, source, entry) : NULL;
    if (node && (node->has_refused || due <= entry->time)) {
        acquit(table, source, node, entry->time);
    } else if (node && !node->witness) {
        node->witness = entry->job_id;
        node->witness_due = due;
    }
}

void pg_blame_forget_start(struct pg_backoff *table, struct pg_backoff_source *source,
                           const struct pg_journal_entry *entry)
{
    struct pg_avoided_node *node = charge_of(table, source, entry);
    if (node && node->witness == entry->job_id)
        node->witness = 0;
}
