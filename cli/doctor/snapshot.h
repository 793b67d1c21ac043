/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One look at a cluster, and what it shows of each node. */
#ifndef PG_CLI_DOCTOR_SNAPSHOT_H
#define PG_CLI_DOCTOR_SNAPSHOT_H

#include "base/units.h"
#include "cli/doctor/streak.h"
#include "slurm/client/nodes.h"
#include "slurm/client/queue.h"

/* How the reason starts on a node that the doctor has set down or drained. */
#define PG_OUR_REASON "pilotguard: "

struct pg_snapshot {
    pg_unix_time now;
    struct pg_cluster_settings settings;
    pg_nodes nodes; /* sorted */
    pg_queue jobs;  /* the completing ones; once something is due, all that are tied to a node */
    pg_partitions partitions;
    pg_reservations reservations;
    pg_streaks streaks;
};

typedef PG_LIST(const struct pg_queued_job *) pg_job_refs;
typedef PG_LIST(const struct pg_reservation *) pg_reservation_refs;

/* A node, with all that a snapshot says about it. */
struct pg_node_view {
    const struct pg_node *node;
    pg_job_refs completing, active;
    pg_job_refs requiring;            /* pending, and naming this node as one that they must have */
    pg_reservation_refs reservations; /* future ones too */
    const struct pg_streak *streak;   /* an interleaved one if it has any; or NULL */
    const struct pg_node *owner;      /* if its address is shared: the node that answers there */
};
typedef PG_LIST(struct pg_node_view) pg_node_views;

/* One for each of the snapshot's nodes, in their order. */
pg_node_views pg_node_views_of(struct pg_pool *pool, const struct pg_snapshot *snapshot);

/* NULL if the snapshot has no such node. */
struct pg_node_view *pg_node_view_named(const struct pg_snapshot *snapshot, pg_node_views views,
                                        const char *name);

/* Has another node registered at this one's address since it did? */
bool pg_node_view_is_displaced(const struct pg_node_view *view);

/* Is it a dynamic node that has no job, and that only its own slurmd would bring back? */
bool pg_node_view_is_vacant_dynamic(const struct pg_node_view *view);

/* Why the node looks gone, as a clause; or NULL. One look cannot tell death from a pause. */
const char *pg_node_view_sign_of_death(const struct pg_snapshot *snapshot,
                                       const struct pg_node_view *view);

/* Has a person or another program said why it is out of service? */
bool pg_node_view_has_foreign_reason(const struct pg_node_view *view);

#endif
