/* SPDX-License-Identifier: GPL-2.0-or-later */
/* shared-address: Slurm would reach two nodes at one address and port. */

#include "cli/doctor/diagnosis.h"

void pg_diagnose_shared_address(const struct pg_analysis *analysis, struct pg_case *found)
{
    const struct pg_node *owner = found->view->owner;
    if (!owner)
        return;
    const char *place = pg_format(analysis->pool, "%s port %u", owner->address, owner->port);
    pg_case_watch(analysis, found, place);
    found->due = true;
    found->evidence = pg_format(analysis->pool, "they share the address %s", place);
}
