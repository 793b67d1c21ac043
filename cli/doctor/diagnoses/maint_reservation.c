/* SPDX-License-Identifier: GPL-2.0-or-later */
/* maint-reservation: on AWS ParallelCluster, a person's MAINT reservation of a static node. */

#include <fnmatch.h>

#include "cli/doctor/diagnosis.h"
#include "slurm/client/hostlist.h"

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
 * it, so those that meet lose it together.
 */
static void add_those_met(const struct pg_analysis *analysis, pg_reservation_refs *chosen)
{
    for (size_t i = 0; i < chosen->count; i++)
        PG_EACH (other, analysis->snapshot->reservations)
            if (is_persons_maint(other) && !is_among(*chosen, other) &&
                meet(analysis, chosen->items[i], other))
                PG_PUSH(analysis->pool, chosen, other);
}

/* Its nodes that none of the others has. */
static const char *nodes_outside(struct pg_pool *pool, const struct pg_reservation *reservation,
                                 pg_reservation_refs others)
{
    pg_strings outside = {0};
    pg_strings names = pg_hostlist_expand(pool, reservation->nodes);
    PG_EACH (name, names) {
        bool is_shared = false;
        PG_EACH (other, others)
            is_shared |= pg_hostlist_has((*other)->nodes, *name);
        if (!is_shared)
            PG_PUSH(pool, &outside, *name);
    }
    return outside.count ? pg_hostlist_format(pool, outside) : "";
}

/*
 * Nothing but MAINT keeps off the jobs of a reservation with OVERLAP, and Slurm cannot take that
 * flag away. So either they get in or it loses the nodes for good, and a person must choose.
 */
static const char *hold_for_guests(const struct pg_analysis *analysis, const struct pg_case *found,
                                   pg_reservation_refs chosen)
{
    struct pg_pool *pool = analysis->pool;
    pg_strings guests = {0};
    pg_strings commands = {0};
    PG_EACH (other, analysis->snapshot->reservations) {
        pg_reservation_refs met = {0};
        PG_EACH (one, chosen)
            if (!other->maint && other->overlap && meet(analysis, *one, other))
                PG_PUSH(pool, &met, *one);
        if (!met.count)
            continue;
        PG_PUSH(pool, &guests, other->name);
        PG_PUSH(pool, &commands,
                pg_action_shrink_command(pool, other->name, nodes_outside(pool, other, met)));
    }
    if (!guests.count)
        return NULL;
    return pg_format(pool,
                     "reservation %s has OVERLAP, so without MAINT its jobs would "
                     "start on the nodes of %s. To keep them off, run `%s` and "
                     "then the doctor again; to let them in, repair it by hand",
                     pg_join(pool, guests, ","), pg_join(pool, found->reservations, ","),
                     pg_join(pool, commands, "; "));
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
    add_those_met(analysis, &chosen);
    /* In Slurm's order, so that nodes with the same repair share one finding. */
    PG_EACH (reservation, analysis->snapshot->reservations)
        if (is_among(chosen, reservation))
            PG_PUSH(pool, &found->reservations, reservation->name);
    /* Thousands of nodes may share a repair, and its commands list thousands. */
    const struct pg_case *last =
        analysis->cases.count ? &analysis->cases.items[analysis->cases.count - 1] : NULL;
    bool is_shared = last && pg_equal(pg_join(pool, last->reservations, ","),
                                      pg_join(pool, found->reservations, ","));
    found->guests_hold = is_shared ? last->guests_hold : hold_for_guests(analysis, found, chosen);
    pg_case_hold(found, found->guests_hold);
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
