/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/blame_node.h"

#include <string.h>

/* Where some of a source's pilots fail on any node, only so many in a row speak against one. */
#define STRIKES_IN_DOUBT 3

/* Hashes are saved as signed numbers, so the top bit stays clear. */
uint64_t pg_node_hash(const char *name)
{
    return name ? pg_hash(name, strlen(name)) & INT64_MAX : 0;
}

static uint32_t *good_place(struct pg_backoff_source *source, uint64_t node)
{
    return &source->good_nodes[node % PG_COUNT(source->good_nodes)];
}

static uint32_t strikes_needed(struct pg_backoff_source *source,
                               const struct pg_journal_entry *entry)
{
    uint64_t node = pg_node_hash(entry->node);
    if (entry->event == PG_EVENT_LEFT)
        return 1;
    bool is_in_doubt = entry->event == PG_EVENT_END ? source->young_starts > source->streak
                                                    : *good_place(source, node) == (uint32_t)node;
    return is_in_doubt || source->is_flaky_until > entry->time ? STRIKES_IN_DOUBT : 1;
}

static struct pg_avoided_node *strike(struct pg_backoff *table, uint64_t source, const char *name,
                                      time_t now)
{
    struct pg_avoided_node fresh = {.source = source};
    struct pg_avoided_node *node = pg_avoided_nodes_find(&table->nodes, source, name, now);
    memcpy(fresh.name, name, strlen(name) + 1);
    node = node ? node : pg_avoided_nodes_add(&table->nodes, &fresh, now);
    node->strikes++;
    return node;
}

bool pg_blame_node(struct pg_backoff *table, struct pg_backoff_source *source,
                   const struct pg_profile *profile, struct pg_journal_entry *entry)
{
    const struct pg_reason *reason = pg_reason_named(entry->reason);
    time_t now = entry->time;
    if (!profile->avoid_nodes || !reason || reason->scope != PG_OF_NODE || pg_empty(entry->node) ||
        strlen(entry->node) >= sizeof table->nodes.items->name)
        return false;
    struct pg_avoided_node *node = strike(table, source->id, entry->node, now);
    node->forget_at = now + 2 * (time_t)source->hold_s;
    source->forget_at = source->forget_at > node->forget_at ? source->forget_at : node->forget_at;
    if (node->strikes < strikes_needed(source, entry))
        return true;

    bool has_room = true;
    if (node->until <= now) {
        has_room =
            !pg_avoided_nodes_make_room(&table->nodes, source->id, profile->avoid_nodes, now);
        node->version = table->version + 1;
    }
    /* The next probe comes later than a first avoidance ends, and must go elsewhere. */
    bool is_short =
        node->strikes == 1 && !source->is_probing && source->hold_s > PG_FIRST_AVOIDANCE_S;
    node->until = now + (is_short ? PG_FIRST_AVOIDANCE_S : source->hold_s + source->delay_s);
    source->avoids_until = source->avoids_until > node->until ? source->avoids_until : node->until;
    entry->is_avoided = !entry->observe && node->strikes > 1;
    return has_room && node->version > table->steered;
}

bool pg_acquit_node(struct pg_backoff *table, struct pg_backoff_source *source, uint64_t node,
                    time_t now)
{
    *good_place(source, node) = (uint32_t)node;
    if (!source->failed_in)
        return false;
    PG_EACH (struck, table->nodes) {
        if (struck->source != source->id || pg_node_hash(struck->name) != node)
            continue;
        bool was_avoided = struck->until > now;
        if (struck->forget_at > now && struck->strikes < STRIKES_IN_DOUBT)
            source->is_flaky_until = now + source->hold_s;
        *struck = (struct pg_avoided_node){0};
        table->version += was_avoided;
        return was_avoided;
    }
    return false;
}
