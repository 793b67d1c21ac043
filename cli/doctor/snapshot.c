/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/snapshot.h"

#include <string.h>

#include "base/text.h"
#include "slurm/client/hostlist.h"

/* Seconds within which every live slurmd registers with a controller that has just started. */
#define REGISTRATION_TIME_S 60

typedef PG_LIST(struct pg_node_view *) view_refs;

struct pg_node_view *pg_node_view_named(const struct pg_snapshot *snapshot, pg_node_views views,
                                        const char *name)
{
    const struct pg_node *node = pg_nodes_find(snapshot->nodes, name);
    return node ? &views.items[node - snapshot->nodes.items] : NULL;
}

static view_refs views_in(struct pg_pool *pool, const struct pg_snapshot *snapshot,
                          pg_node_views views, const char *hostlist)
{
    view_refs found = {0};
    struct pg_pool scratch = {0};
    pg_strings names = pg_hostlist_expand(&scratch, hostlist);
    PG_EACH (name, names) {
        struct pg_node_view *view = pg_node_view_named(snapshot, views, *name);
        if (view)
            PG_PUSH(pool, &found, view);
    }
    pg_pool_clear(&scratch);
    return found;
}

static void link_job(struct pg_pool *pool, const struct pg_snapshot *snapshot, pg_node_views views,
                     const struct pg_queued_job *job)
{
    view_refs hosts = views_in(pool, snapshot, views, job->nodes);
    PG_EACH (host, hosts) {
        if (job->completing)
            PG_PUSH(pool, &(*host)->completing, job);
        else if (job->active)
            PG_PUSH(pool, &(*host)->active, job);
    }
    view_refs required = views_in(pool, snapshot, views, job->pending ? job->required_nodes : NULL);
    PG_EACH (view, required)
        PG_PUSH(pool, &(*view)->requiring, job);
}

static int compare_places(const struct pg_node *one, const struct pg_node *other)
{
    if (one->port != other->port)
        return one->port < other->port ? -1 : 1;
    return strcmp(one->address, other->address);
}

static int by_place_then_newest(const void *first, const void *second)
{
    const struct pg_node *one = (*(struct pg_node_view *const *)first)->node;
    const struct pg_node *other = (*(struct pg_node_view *const *)second)->node;
    int order = compare_places(one, other);
    if (order == 0 && one->slurmd_started != other->slurmd_started)
        order = one->slurmd_started > other->slurmd_started ? -1 : 1;
    return order ? order : strcmp(one->name, other->name);
}

/* Only one slurmd can listen at an address and port: the one that started last. */
static void find_owners(struct pg_pool *pool, pg_node_views views)
{
    view_refs awake = {0};
    PG_EACH (view, views)
        if (view->node->address && pg_node_is_awake(view->node))
            PG_PUSH(pool, &awake, view);
    PG_SORT(awake, by_place_then_newest);

    for (size_t i = 1, first = 0; i < awake.count; i++) {
        const struct pg_node *owner = awake.items[first]->node;
        if (compare_places(owner, awake.items[i]->node) == 0)
            awake.items[first]->owner = awake.items[i]->owner = owner;
        else
            first = i;
    }
}

pg_node_views pg_node_views_of(struct pg_pool *pool, const struct pg_snapshot *snapshot)
{
    size_t count = snapshot->nodes.count;
    pg_node_views views = {pg_alloc(pool, count, sizeof(struct pg_node_view)), count, count};
    for (size_t i = 0; i < count; i++)
        views.items[i].node = &snapshot->nodes.items[i];

    PG_EACH (job, snapshot->jobs)
        link_job(pool, snapshot, views, job);
    PG_EACH (reservation, snapshot->reservations) {
        view_refs held = views_in(pool, snapshot, views, reservation->nodes);
        PG_EACH (view, held)
            if (reservation->end > snapshot->now)
                PG_PUSH(pool, &(*view)->reservations, reservation);
    }
    PG_EACH (streak, snapshot->streaks) {
        struct pg_node_view *view = pg_node_view_named(snapshot, views, streak->node);
        if (view && (!view->streak || streak->interleaved > view->streak->interleaved))
            view->streak = streak;
    }
    find_owners(pool, views);
    return views;
}

bool pg_node_view_is_displaced(const struct pg_node_view *view)
{
    const struct pg_node *owner = view->owner;
    return owner && owner->slurmd_started > view->node->slurmd_started &&
           !pg_node_has(owner, NODE_STATE_NO_RESPOND);
}

bool pg_node_view_is_vacant_dynamic(const struct pg_node_view *view)
{
    return pg_node_has(view->node, NODE_STATE_DYNAMIC_NORM) &&
           !pg_node_has(view->node, NODE_STATE_CLOUD | NODE_STATE_COMPLETING) &&
           !pg_node_is_busy(view->node) && !view->active.count;
}

const char *pg_node_view_sign_of_death(const struct pg_snapshot *snapshot,
                                       const struct pg_node_view *view)
{
    const struct pg_node *node = view->node;
    if (!pg_node_is_awake(node) || pg_node_has(node, NODE_STATE_REBOOT_ISSUED))
        return NULL;
    if (pg_node_view_is_displaced(view))
        return "another node answers at its address";
    if (pg_node_has(node, NODE_STATE_NO_RESPOND))
        return "it does not respond";
    if (!node->slurmd_started && pg_node_is_asked_to_register(node) &&
        snapshot->now > snapshot->settings.started + REGISTRATION_TIME_S)
        return "it has not registered since slurmctld started";
    return NULL;
}

bool pg_node_view_has_foreign_reason(const struct pg_node_view *view)
{
    const char *reason = view->node->reason;
    return !pg_empty(reason) && !pg_equal(reason, "Not responding") &&
           !pg_after(reason, PG_OUR_REASON);
}
