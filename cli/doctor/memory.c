/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/memory.h"

#include <stdlib.h>
#include <string.h>

static int by_node_then_reason(const void *first, const void *second)
{
    const struct pg_sighting *one = first;
    const struct pg_sighting *other = second;
    int order = strcmp(one->node, other->node);
    return order ? order : strcmp(one->reason, other->reason);
}

void pg_memory_sort(struct pg_memory *memory)
{
    if (memory->sightings.count)
        qsort(memory->sightings.items, memory->sightings.count, sizeof(struct pg_sighting),
              by_node_then_reason);
}

struct pg_sighting *pg_memory_sighting(const struct pg_memory *memory, const char *reason,
                                       const char *node)
{
    struct pg_sighting wanted = {.reason = reason, .node = node};
    if (!memory->sightings.count)
        return NULL;
    return bsearch(&wanted, memory->sightings.items, memory->sightings.count, sizeof wanted,
                   by_node_then_reason);
}
