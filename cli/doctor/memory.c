/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/memory.h"

#include <stdlib.h>
#include <string.h>

static int by_node_then_reason(const void *first, const void *second)
{
    const struct pg_occurrence *one = first;
    const struct pg_occurrence *other = second;
    int order = strcmp(one->node, other->node);
    return order ? order : strcmp(one->reason, other->reason);
}

void pg_memory_sort(struct pg_memory *memory)
{
    PG_SORT(memory->occurrences, by_node_then_reason);
}

struct pg_occurrence *pg_memory_occurrence(const struct pg_memory *memory, const char *reason,
                                           const char *node)
{
    struct pg_occurrence wanted = {.reason = reason, .node = node};
    if (!memory->occurrences.count)
        return NULL;
    return bsearch(&wanted, memory->occurrences.items, memory->occurrences.count, sizeof wanted,
                   by_node_then_reason);
}
