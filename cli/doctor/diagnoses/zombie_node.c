/* SPDX-License-Identifier: GPL-2.0-or-later */
/* zombie-node: a job stays COMPLETING because its node is gone and Slurm never gives up on it. */

#include "cli/doctor/diagnosis.h"

/* After this an open port no longer holds the repair: another slurmd may have the address. */
#define LONGEST_PAUSE_S 3600

/* NOT_RESPONDING can come and go on a dead node, so one look in this many must show a sign. */
#define LOOKS_PER_SIGN 3

static void choose_repair(const struct pg_analysis *analysis, struct pg_case *found)
{
    const struct pg_node_view *view = found->view;
    found->repair[PG_ACTION_DOWN] = true;
    pg_case_hold(found, pg_guard_jobs(view));
    pg_case_hold(found, pg_guard_reason(analysis->pool, view));
    if (pg_case_age(analysis, found) < LONGEST_PAUSE_S)
        pg_case_hold(found, pg_guard_paused(view));

    /* No slurmd would bring a CLOUD node back. */
    if (!pg_node_has(view->node, NODE_STATE_DYNAMIC_NORM) ||
        pg_node_has(view->node, NODE_STATE_CLOUD)) {
        found->note = "Once DOWN, it needs State=RESUME when its slurmd is back.";
        return;
    }
    const char *objection = pg_guard_delete(analysis->pool, view);
    found->repair[PG_ACTION_DELETE] = !objection;
    if (objection && !found->hold)
        found->note = pg_format(analysis->pool, "The node is not deleted: %s.", objection);
}

void pg_diagnose_zombie_node(const struct pg_analysis *analysis, struct pg_case *found)
{
    const struct pg_node_view *view = found->view;
    if (!view->completing.count || pg_power_down_awaits_epilog(view->node))
        return;

    struct pg_occurrence *occurrence = &found->occurrence;
    pg_unix_time now = analysis->snapshot->now;
    const char *sign = pg_node_view_sign_of_death(analysis->snapshot, view);
    const char *key = pg_key_of_completing_job(analysis->pool, found);
    if (!sign &&
        (!pg_equal(key, occurrence->key) || now - occurrence->last_sign > analysis->limits.grace))
        return;

    pg_case_watch(analysis, found, key);
    occurrence->looks++;
    if (sign) {
        occurrence->signs++;
        occurrence->last_sign = now;
    }
    found->due = found->due && sign && occurrence->signs >= occurrence->looks / LOOKS_PER_SIGN;
    found->evidence = pg_format(analysis->pool, "it has a job stuck in COMPLETING, and %s",
                                sign ? sign : "it responds only at times");
    choose_repair(analysis, found);
}
