/* SPDX-License-Identifier: GPL-2.0-or-later */
/* slow-epilog: a node that is alive takes long to complete a job. Only a person can tell why. */

#include "cli/doctor/diagnosis.h"

void pg_diagnose_slow_epilog(const struct pg_analysis *analysis, struct pg_case *found)
{
    const struct pg_node_view *view = found->view;
    if (!view->completing.count || pg_power_down_awaits_epilog(view->node))
        return;
    pg_case_watch(analysis, found, pg_key_of_completing_job(analysis->pool, found));
    if (!pg_node_view_sign_of_death(analysis->snapshot, view))
        found->evidence = "it has a job in COMPLETING, and shows no sign of being gone";
}
