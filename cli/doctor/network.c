/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/network.h"

/* How long after the grace a silence may still be the network's doing. */
#define LONGEST_FAULT_S 3600

typedef PG_LIST(pg_unix_time) moments;

/* NULL if it is not remembered, or is over: the node has registered since. */
static const struct pg_occurrence *known_silence(const struct pg_analysis *analysis,
                                                 const struct pg_memory *memory,
                                                 const struct pg_node *node)
{
    const struct pg_occurrence *known =
        pg_memory_occurrence(memory, PG_NETWORK_SUSPECT, node->name);
    return known && known->since <= analysis->snapshot->now && node->slurmd_started <= known->since
               ? known
               : NULL;
}

/* Slurm has a time only for a node that it has set DOWN. Another's reason may be an old one. */
static pg_unix_time silent_since(const struct pg_analysis *analysis,
                                 const struct pg_occurrence *known, const struct pg_node *node)
{
    pg_unix_time seen = known ? known->since : analysis->snapshot->now;
    pg_unix_time downed = pg_node_is(node, NODE_STATE_DOWN) ? node->reason_set : 0;
    return downed > node->slurmd_started && downed < seen ? downed : seen;
}

static int earliest_first(const void *first, const void *second)
{
    pg_unix_time one = *(const pg_unix_time *)first;
    pg_unix_time other = *(const pg_unix_time *)second;
    return (one > other) - (one < other);
}

static int64_t most_within(pg_seconds window, moments times)
{
    size_t most = 0;
    PG_SORT(times, earliest_first);
    for (size_t first = 0, last = 0; last < times.count; last++) {
        while (times.items[last] - times.items[first] > window)
            first++;
        if (last - first + 1 > most)
            most = last - first + 1;
    }
    return (int64_t)most;
}

/*
 * An answer from its address, even a refusal, shows that the network reaches there. A firewall that
 * rejects connections is therefore taken for nodes that have left.
 */
static bool has_left_cleanly(const struct pg_node_view *view)
{
    return pg_node_view_is_vacant_dynamic(view) &&
           (view->node->refusing || pg_node_view_is_displaced(view));
}

void pg_network_count_dead(struct pg_analysis *analysis, const struct pg_memory *memory,
                           pg_seconds window)
{
    struct pg_pool *pool = analysis->pool;
    pg_unix_time long_ago = analysis->snapshot->now - analysis->limits.grace - LONGEST_FAULT_S;
    moments recent = {0};
    PG_EACH (view, analysis->views) {
        const struct pg_node *node = view->node;
        const struct pg_occurrence *known = known_silence(analysis, memory, node);
        if (pg_node_view_has_foreign_reason(view) || !pg_node_is_awake(node))
            continue;
        if (!pg_node_view_sign_of_death(analysis->snapshot, view)) {
            /* A controller that has just started does not know yet which nodes are silent. */
            if (known && !node->slurmd_started)
                PG_PUSH(pool, &analysis->memory.occurrences, *known);
            continue;
        }

        pg_unix_time since = silent_since(analysis, known, node);
        PG_PUSH(
            pool, &analysis->memory.occurrences,
            (struct pg_occurrence){
                .reason = PG_NETWORK_SUSPECT, .node = node->name, .key = "silent", .since = since});
        if (since < long_ago || has_left_cleanly(view))
            continue;
        PG_PUSH(pool, &recent, since);
        if (pg_node_view_is_vacant_dynamic(view))
            PG_PUSH(pool, &analysis->may_have_left, node->name);
    }
    analysis->dead = most_within(window, recent);
}
