/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/case.h"

#include "base/text.h"

pg_seconds pg_case_age(const struct pg_analysis *analysis, const struct pg_case *found)
{
    return analysis->snapshot->now - found->occurrence.since;
}

bool pg_case_has_repair(const struct pg_case *found)
{
    for (size_t action = 0; action < PG_ACTION_COUNT; action++)
        if (found->repair[action])
            return true;
    return false;
}

const char *pg_case_subject(struct pg_pool *pool, const struct pg_case *found)
{
    if (found->repair[PG_ACTION_RECONFIGURE])
        return "controller";
    if (found->repair[PG_ACTION_DROP_MAINT])
        return pg_format(pool, "reservation %s", pg_join(pool, found->reservations, ","));
    return pg_format(pool, "node %s", found->view->node->name);
}

struct pg_target pg_case_target(struct pg_pool *pool, const struct pg_case *found,
                                const char *nodes)
{
    return (struct pg_target){.nodes = nodes,
                              .reason =
                                  pg_format(pool, PG_OUR_REASON "%s", found->diagnosis->reason),
                              .reservations = found->reservations};
}
