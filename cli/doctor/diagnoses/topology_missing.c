/* SPDX-License-Identifier: GPL-2.0-or-later */
/* topology-missing: a dynamic node came after slurmctld last read the topology, and gets no job. */

#include "cli/doctor/diagnosis.h"

/* The key while it is missing. A node that is placed is remembered until its slurmd restarts. */
#define MISSING "missing"

static bool can_be_missing(const struct pg_cluster_settings *settings, const struct pg_node *node)
{
    return settings->has_topology && pg_node_has(node, NODE_STATE_DYNAMIC_NORM);
}

enum pg_probe_need pg_topology_probe_need(struct pg_pool *pool,
                                          const struct pg_cluster_settings *settings,
                                          const struct pg_memory *memory,
                                          const struct pg_node *node)
{
    if (!can_be_missing(settings, node) || !pg_node_is_usable(node) || pg_node_is_busy(node))
        return PG_PROBE_NEEDLESS;
    const struct pg_occurrence *known =
        pg_memory_occurrence(memory, PG_TOPOLOGY_MISSING, node->name);
    if (known && pg_equal(known->key, pg_key_of_slurmd(pool, node)))
        return PG_PROBE_NEEDLESS;
    return known && pg_equal(known->key, MISSING) ? PG_PROBE_AGAIN : PG_PROBE_FIRST;
}

void pg_topology_forget_places(struct pg_memory *memory)
{
    PG_EACH (known, memory->occurrences)
        if (pg_equal(known->reason, PG_TOPOLOGY_MISSING) && !pg_equal(known->key, MISSING))
            known->key = "unknown";
}

static const char *guard_reconfigure(const struct pg_analysis *analysis,
                                     const struct pg_case *found)
{
    const struct pg_cluster_settings *settings = &analysis->snapshot->settings;
    if (!settings->topology_takes_dynamic_nodes)
        return "Slurm 22.05 never puts a dynamic node in the topology, so only an upgrade helps";
    if (found->occurrence.tried)
        return "a reconfigure has not helped, so the topology probably does not name it";
    const struct pg_partition *partition =
        pg_partition_at_risk(settings, analysis->snapshot->partitions);
    if (!partition)
        return NULL;
    return pg_format(analysis->pool, "a reconfigure would undo partition %s, which is %s by hand",
                     partition->name, partition->state);
}

void pg_diagnose_topology_missing(const struct pg_analysis *analysis, struct pg_case *found)
{
    const struct pg_node *node = found->view->node;
    if (!can_be_missing(&analysis->snapshot->settings, node))
        return;
    if (node->unplaced) {
        pg_case_watch(analysis, found, MISSING);
        found->evidence =
            "it looks usable, but the topology lacks it and no job can be placed there";
        found->repair[PG_ACTION_RECONFIGURE] = true;
        pg_case_hold(found, guard_reconfigure(analysis, found));
    } else if (node->placed || pg_node_is_busy(node)) {
        pg_case_watch(analysis, found, pg_key_of_slurmd(analysis->pool, node));
    } else {
        found->remember = found->occurrence.key != NULL;
    }
}
