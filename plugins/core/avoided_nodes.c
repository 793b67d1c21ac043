/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/avoided_nodes.h"

#include "base/text.h"

struct pg_avoided_node *pg_avoided_nodes_find(struct pg_avoided_nodes *nodes, uint64_t source,
                                              const char *name, time_t now)
{
    PG_EACH (node, *nodes)
        if (node->source == source && node->forget_at > now && pg_equal(node->name, name))
            return node;
    return NULL;
}

struct pg_avoided_node *pg_avoided_nodes_add(struct pg_avoided_nodes *nodes,
                                             const struct pg_avoided_node *node, time_t now)
{
    struct pg_avoided_node *place = nodes->items;
    PG_EACH (each, *nodes)
        place = each->forget_at < place->forget_at ? each : place;
    if (!nodes->count || (place->forget_at > now && nodes->count < PG_AVOIDED_NODES))
        place = &nodes->items[nodes->count++];
    *place = *node;
    return place;
}

bool pg_avoided_nodes_make_room(struct pg_avoided_nodes *nodes, uint64_t source, size_t most,
                                time_t now)
{
    struct pg_avoided_node *first = NULL;
    size_t avoided = 0;
    PG_EACH (node, *nodes) {
        if (node->source != source || node->until <= now)
            continue;
        avoided++;
        first = !first || node->until < first->until ? node : first;
    }
    if (!first || avoided < most)
        return false;
    first->until = 0;
    return true;
}

void pg_avoided_nodes_forget(struct pg_avoided_nodes *nodes, uint64_t source)
{
    PG_EACH (node, *nodes)
        if (node->source == source)
            *node = (struct pg_avoided_node){0};
}
