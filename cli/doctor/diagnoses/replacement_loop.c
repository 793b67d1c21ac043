/* SPDX-License-Identifier: GPL-2.0-or-later */
/* replacement-loop: ParallelCluster launches instance after instance for a node, and ends each. */

#include "cli/doctor/diagnosis.h"

/* Slurm may add to it. */
#define REPLACEMENT_REASON "Static node maintenance: unhealthy node is being replaced"

/* One new address is an ordinary replacement. */
#define NEW_ADDRESSES_IN_A_LOOP 2

/* The reason's time never moves, so only the address shows a new round. */
static void count_addresses(struct pg_sighting *sighting, const struct pg_node *node)
{
    bool has_instance = node->address && !pg_equal(node->address, node->name);
    if (has_instance && !pg_equal(node->address, sighting->address)) {
        sighting->signs += sighting->looks > 0;
        sighting->address = node->address;
    }
    sighting->looks++;
}

void pg_diagnose_replacement_loop(const struct pg_exam *exam, struct pg_case *found)
{
    const struct pg_node *node = found->patient->node;
    const struct pg_reservation *reservation = pg_hazardous_reservation(found->patient);
    if (!reservation || reservation->start > exam->snapshot->now ||
        !pg_node_is(node, NODE_STATE_DOWN) || !pg_after(node->reason, REPLACEMENT_REASON))
        return;

    pg_case_watch(exam, found, pg_key_of_slurmd(exam->pool, node));
    count_addresses(&found->sighting, node);
    found->due = found->sighting.signs >= NEW_ADDRESSES_IN_A_LOOP;
    found->evidence =
        pg_format(exam->pool, "under reservation %s, %s", reservation->name,
                  found->due ? "it gets one new instance after another and none registers"
                             : "it is being replaced");
    found->reservation = reservation;
    found->repair[PG_ACTION_DROP_MAINT] = true;
}
