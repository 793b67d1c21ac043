/* SPDX-License-Identifier: GPL-2.0-or-later */
/* unresponsive-powered-down: a node keeps NOT_RESPONDING while off, so nothing ever wakes it. */

#include "cli/doctor/diagnosis.h"

void pg_diagnose_unresponsive_powered_down(const struct pg_analysis *analysis,
                                           struct pg_case *found)
{
    const struct pg_node *node = found->view->node;
    if (!pg_node_has(node, NODE_STATE_POWERED_DOWN) || !pg_node_has(node, NODE_STATE_NO_RESPOND))
        return;
    /* It is on its way up, or out of service for another cause. */
    if (!pg_node_is(node, NODE_STATE_IDLE) ||
        pg_node_has(node, NODE_STATE_POWER_UP | NODE_STATE_POWERING_UP | NODE_STATE_DRAIN |
                              NODE_STATE_FAIL))
        return;

    pg_case_watch(analysis, found, pg_key_of_slurmd(analysis->pool, node));
    found->evidence = "it is powered down but NOT_RESPONDING, so no job will wake it";
    found->repair[PG_ACTION_POWER_DOWN] = true;
    pg_case_hold(found, pg_guard_reason(analysis->pool, found->view));
}
