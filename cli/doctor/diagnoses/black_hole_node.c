/* SPDX-License-Identifier: GPL-2.0-or-later */
/* black-hole-node: pilots fail on one node, which is therefore always free to take the next. */

#include "cli/doctor/diagnosis.h"

/* At most one node in this many is drained as a black hole at a time; always at least one. */
#define NODES_PER_DRAIN 50

static const char *guard_cap(const struct pg_analysis *analysis, const struct pg_case *found)
{
    const char *reason = pg_case_target(analysis->pool, found, NULL).reason;
    size_t drained = 0;
    PG_EACH (node, analysis->snapshot->nodes)
        drained += pg_node_has(node, NODE_STATE_DRAIN) && pg_after(node->reason, reason);
    PG_EACH (earlier, analysis->cases)
        drained += earlier->diagnosis == found->diagnosis && earlier->due && !earlier->hold;
    if (drained == 0 || drained < analysis->snapshot->nodes.count / NODES_PER_DRAIN)
        return NULL;
    return "enough nodes are drained as black holes already";
}

static const char *describe(struct pg_pool *pool, const struct pg_streak *streak)
{
    if (streak->failures < PG_SHORTEST_STREAK)
        return pg_format(pool,
                         "job %u failed there with %s, and its source's next pilots kept off it "
                         "and started elsewhere",
                         streak->job_id, streak->reason);
    return pg_format(pool,
                     "%u pilots in a row failed there, last job %u with %s, and others of their "
                     "source started elsewhere",
                     streak->failures, streak->job_id, streak->reason);
}

void pg_diagnose_black_hole_node(const struct pg_analysis *analysis, struct pg_case *found)
{
    const struct pg_node *node = found->view->node;
    const struct pg_streak *streak = found->view->streak;
    struct pg_occurrence *occurrence = &found->occurrence;
    if (!streak)
        return;

    /* Once a node has been out of service, only a new failure counts against it. */
    if (occurrence->tried && streak->time > occurrence->last_sign)
        occurrence->key = NULL;
    pg_case_watch(analysis, found, "failing");
    occurrence->last_sign = streak->time;
    occurrence->tried |=
        pg_node_is(node, NODE_STATE_DOWN) || pg_node_has(node, NODE_STATE_DRAIN | NODE_STATE_FAIL);
    if (occurrence->tried)
        return;

    found->due = found->due && streak->interleaved;
    found->evidence = describe(analysis->pool, streak);
    found->repair[PG_ACTION_DRAIN] = true;
    pg_case_hold(found, pg_guard_reason(analysis->pool, found->view));
    pg_case_hold(found, guard_cap(analysis, found));
}
