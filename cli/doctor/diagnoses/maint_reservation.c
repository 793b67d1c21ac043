/* SPDX-License-Identifier: GPL-2.0-or-later */
/* maint-reservation: on AWS ParallelCluster, a person's MAINT reservation of a static node. */

#include <fnmatch.h>

#include "cli/doctor/diagnosis.h"

/* QUEUE-st-RESOURCE-NUMBER */
#define STATIC_NAME "?*-st-?*-[0-9]*"
#define OWN_RESERVATIONS "pcluster-"

const struct pg_reservation *pg_hazardous_reservation(const struct pg_node_view *view)
{
    const struct pg_reservation *first = NULL;
    PG_EACH (each, view->reservations)
        if ((*each)->maint && !pg_after((*each)->name, OWN_RESERVATIONS) &&
            (!first || (*each)->start < first->start))
            first = *each;
    return first && pg_node_has(view->node, NODE_STATE_CLOUD) &&
                   fnmatch(STATIC_NAME, view->node->name, 0) == 0
               ? first
               : NULL;
}

void pg_diagnose_maint_reservation(const struct pg_analysis *analysis, struct pg_case *found)
{
    const struct pg_reservation *reservation = pg_hazardous_reservation(found->view);
    if (!reservation)
        return;
    pg_case_watch(analysis, found, reservation->name);
    found->due = true;
    found->evidence = pg_format(
        analysis->pool, "it is a static ParallelCluster node, and reservation %s %s it for MAINT",
        reservation->name, reservation->start > analysis->snapshot->now ? "will hold" : "holds");
    found->reservation = reservation;
    found->repair[PG_ACTION_DROP_MAINT] = true;
}
