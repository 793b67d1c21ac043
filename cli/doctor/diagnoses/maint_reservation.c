/* SPDX-License-Identifier: GPL-2.0-or-later */
/* maint-reservation: on AWS ParallelCluster, a person's MAINT reservation of a static node. */

#include <fnmatch.h>

#include "cli/doctor/diagnosis.h"

/* QUEUE-st-RESOURCE-NUMBER */
#define STATIC_NAME "?*-st-?*-[0-9]*"
#define OWN_RESERVATIONS "pcluster-"

static bool is_persons_maint(const struct pg_reservation *reservation)
{
    return reservation->maint && !pg_after(reservation->name, OWN_RESERVATIONS);
}

const struct pg_reservation *pg_hazardous_reservation(const struct pg_node_view *view)
{
    const struct pg_reservation *first = NULL;
    PG_EACH (each, view->reservations)
        if (is_persons_maint(*each) && (!first || (*each)->start < first->start))
            first = *each;
    return first && pg_node_has(view->node, NODE_STATE_CLOUD) &&
                   fnmatch(STATIC_NAME, view->node->name, 0) == 0
               ? first
               : NULL;
}

static bool is_among(pg_reservation_refs reservations, const struct pg_reservation *reservation)
{
    PG_EACH (each, reservations)
        if (*each == reservation)
            return true;
    return false;
}

/* Do they ever hold one node at one time? */
static bool meet(const struct pg_analysis *analysis, const struct pg_reservation *one,
                 const struct pg_reservation *other)
{
    if (!one->repeats && !other->repeats && (one->end <= other->start || other->end <= one->start))
        return false;
    PG_EACH (view, analysis->views)
        if (is_among(view->reservations, one) && is_among(view->reservations, other))
            return true;
    return false;
}

/*
 * A reservation that kept MAINT would take the nodes that they share from the jobs of one that lost
 * it, so those that meet lose it together. Only MAINT keeps off the jobs of one with OVERLAP.
 */
static void add_those_met(const struct pg_analysis *analysis, struct pg_case *found,
                          pg_reservation_refs *chosen)
{
    for (size_t i = 0; i < chosen->count; i++) {
        const struct pg_reservation *one = chosen->items[i];
        PG_EACH (other, analysis->snapshot->reservations) {
            if (is_persons_maint(other) && !is_among(*chosen, other) && meet(analysis, one, other))
                PG_PUSH(analysis->pool, chosen, other);
            else if (!other->maint && other->overlap && meet(analysis, one, other))
                pg_case_hold(
                    found,
                    pg_format(
                        analysis->pool,
                        "reservation %s has OVERLAP, so its jobs would start on the nodes of %s",
                        other->name, one->name));
        }
    }
}

void pg_case_drop_maint(const struct pg_analysis *analysis, struct pg_case *found,
                        pg_unix_time until)
{
    struct pg_pool *pool = analysis->pool;
    pg_reservation_refs chosen = {0};
    PG_EACH (each, found->view->reservations) {
        if (!(*each)->maint || (*each)->start > until)
            continue;
        if (is_persons_maint(*each))
            PG_PUSH(pool, &chosen, *each);
        else
            pg_case_hold(found,
                         pg_format(pool, "ParallelCluster's reservation %s would keep it in MAINT",
                                   (*each)->name));
    }
    add_those_met(analysis, found, &chosen);
    /* In Slurm's order, so that nodes with the same repair share one finding. */
    PG_EACH (reservation, analysis->snapshot->reservations)
        if (is_among(chosen, reservation))
            PG_PUSH(pool, &found->reservations, reservation->name);
    found->repair[PG_ACTION_DROP_MAINT] = true;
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
    pg_case_drop_maint(analysis, found, INT64_MAX);
}
