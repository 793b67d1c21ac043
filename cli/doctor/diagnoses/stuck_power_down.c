/* SPDX-License-Identifier: GPL-2.0-or-later */
/* stuck-power-down: a power-down waits for an epilog whose end will never be reported. */

#include "cli/doctor/diagnosis.h"

/* On a busy node, a plain power-down rightly waits for the running jobs. */
bool pg_power_down_awaits_epilog(const struct pg_node *node)
{
    return pg_node_has(node, NODE_STATE_COMPLETING) && pg_node_has(node, NODE_STATE_POWER_DOWN) &&
           !pg_node_has(node, NODE_STATE_POWERING_DOWN | NODE_STATE_POWERED_DOWN) &&
           !pg_node_is_busy(node);
}

void pg_diagnose_stuck_power_down(const struct pg_analysis *analysis, struct pg_case *found)
{
    if (!pg_power_down_awaits_epilog(found->view->node))
        return;

    pg_case_watch(analysis, found, pg_key_of_completing_job(analysis->pool, found));
    found->evidence = "it is to be powered down, but stays COMPLETING";
    /* This sends no reason, so the one that came with the first request stays. */
    found->repair[PG_ACTION_FORCE_POWER_DOWN] = true;
    pg_case_hold(found, pg_guard_jobs(found->view));
}
