/* SPDX-License-Identifier: GPL-2.0-or-later */
/* replacement-loop: ParallelCluster launches instance after instance for a node, and ends each. */

#include "cli/doctor/diagnosis.h"

/* Slurm may add to it. */
#define REPLACEMENT_REASON "Static node maintenance: unhealthy node is being replaced"

/* One new address is an ordinary replacement. */
#define NEW_ADDRESSES_IN_A_LOOP 2

/* The reason's time never moves, so only the address shows a new round. */
static void count_addresses(struct pg_occurrence *occurrence, const struct pg_node *node)
{
    bool has_instance = node->address && !pg_equal(node->address, node->name);
    if (has_instance && !pg_equal(node->address, occurrence->address)) {
        occurrence->signs += occurrence->looks > 0;
        occurrence->address = node->address;
    }
    occurrence->looks++;
}

void pg_diagnose_replacement_loop(const struct pg_analysis *analysis, struct pg_case *found)
{
    const struct pg_node *node = found->view->node;
    const struct pg_reservation *reservation = pg_hazardous_reservation(found->view);
    if (!reservation || reservation->start > analysis->snapshot->now ||
        !pg_node_is(node, NODE_STATE_DOWN) || !pg_after(node->reason, REPLACEMENT_REASON))
        return;

    pg_case_watch(analysis, found, pg_key_of_slurmd(analysis->pool, node));
    count_addresses(&found->occurrence, node);
    found->due = found->occurrence.signs >= NEW_ADDRESSES_IN_A_LOOP;
    found->evidence =
        pg_format(analysis->pool, "under reservation %s, %s", reservation->name,
                  found->due ? "it gets one new instance after another and none registers"
                             : "it is being replaced");
    /* That this ends the loop follows from ParallelCluster's source; no real one was tried. */
    pg_case_drop_maint(analysis, found, analysis->snapshot->now);
}
