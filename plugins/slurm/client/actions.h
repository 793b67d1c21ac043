/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every change that the command ever makes to a cluster. Call pg_controller_connect first. */
#ifndef PG_SLURM_CLIENT_ACTIONS_H
#define PG_SLURM_CLIENT_ACTIONS_H

#include "slurm/client/nodes.h"

/* A repair of several steps takes them in this order. */
enum pg_action {
    PG_ACTION_DOWN,
    PG_ACTION_DELETE,
    PG_ACTION_DRAIN,
    PG_ACTION_POWER_DOWN,
    PG_ACTION_FORCE_POWER_DOWN,
    PG_ACTION_DROP_MAINT,
    PG_ACTION_RECONFIGURE,
    PG_ACTION_COUNT
};

/* What an action is done to. Each takes the members that it needs. */
struct pg_target {
    const char *nodes; /* a hostlist */
    const char *reason;
    pg_strings reservations;
};

/* The scontrol command that does the same, quoted for a shell. */
const char *pg_action_command(struct pg_pool *pool, enum pg_action action,
                              const struct pg_target *target);

/* Likewise, for a person: leaves a reservation only these nodes, or deletes it if they are "". */
const char *pg_action_shrink_command(struct pg_pool *pool, const char *reservation,
                                     const char *nodes);

bool pg_action_take(struct pg_pool *pool, enum pg_action action, const struct pg_target *target,
                    struct pg_error *error);

#endif
