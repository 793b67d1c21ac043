/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/diagnosis.h"

void pg_case_watch(const struct pg_analysis *analysis, struct pg_case *found, const char *key)
{
    if (!pg_equal(found->occurrence.key, key))
        found->occurrence = (struct pg_occurrence){.reason = found->diagnosis->reason,
                                                   .node = found->view->node->name,
                                                   .key = key,
                                                   .since = analysis->snapshot->now};
    found->remember = true;
    found->due = pg_case_age(analysis, found) >= analysis->limits.grace;
}

/* Other jobs may come and go beside the stuck one, and a requeued job is a new occurrence. */
const char *pg_key_of_completing_job(struct pg_pool *pool, const struct pg_case *found)
{
    pg_strings keys = {0};
    PG_EACH (job, found->view->completing)
        PG_PUSH(pool, &keys, pg_format(pool, "job %u.%u", (*job)->id, (*job)->restarts));
    if (pg_strings_have(keys, found->occurrence.key))
        return found->occurrence.key;
    return keys.count ? keys.items[0] : "no job";
}

const char *pg_key_of_slurmd(struct pg_pool *pool, const struct pg_node *node)
{
    return pg_format(pool, "slurmd %lld", (long long)node->slurmd_started);
}

void pg_case_hold(struct pg_case *found, const char *cause)
{
    if (!found->hold)
        found->hold = cause;
}

/* DOWN would requeue running jobs whose processes may still live, and so run them twice. */
const char *pg_guard_jobs(const struct pg_node_view *view)
{
    return pg_node_is_busy(view->node) || view->active.count ? "it has a running job" : NULL;
}

const char *pg_guard_reason(struct pg_pool *pool, const struct pg_node_view *view)
{
    if (!pg_node_view_has_foreign_reason(view))
        return NULL;
    return pg_format(pool, "someone has given it the reason \"%s\"", view->node->reason);
}

/* The kernel accepts connections for a frozen slurmd, and refuses them for a dead one. */
const char *pg_guard_paused(const struct pg_node_view *view)
{
    if (!view->node->listening || pg_node_view_is_displaced(view))
        return NULL;
    return "its port accepts connections, so its slurmd may only be paused";
}

/* A job that requires a deleted node is killed at the next reconfigure. */
const char *pg_guard_delete(struct pg_pool *pool, const struct pg_node_view *view)
{
    if (view->requiring.count)
        return pg_format(pool, "job %s requires it", view->requiring.items[0]->label);
    if (view->reservations.count)
        return pg_format(pool, "reservation %s holds it", view->reservations.items[0]->name);
    return pg_guard_paused(view);
}
