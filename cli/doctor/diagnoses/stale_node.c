/* SPDX-License-Identifier: GPL-2.0-or-later */
/* stale-node: the record of a dynamic node whose slurmd has gone. */

#include "cli/doctor/diagnosis.h"

void pg_diagnose_stale_node(const struct pg_analysis *analysis, struct pg_case *found)
{
    const struct pg_node_view *view = found->view;
    const char *sign = pg_node_view_sign_of_death(analysis->snapshot, view);
    if (!sign || !pg_node_view_is_vacant_dynamic(view))
        return;

    pg_case_watch(analysis, found, pg_key_of_slurmd(analysis->pool, view->node));
    found->evidence = pg_format(analysis->pool, "it is a dynamic node with no jobs, and %s", sign);
    found->repair[PG_ACTION_DELETE] = true;
    pg_case_hold(found, pg_guard_reason(analysis->pool, view));
    pg_case_hold(found, pg_guard_delete(analysis->pool, view));
}
