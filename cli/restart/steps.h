/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The steps of an ordered restart. `restart` takes them all, and `wait` takes one. */
#ifndef PG_CLI_RESTART_STEPS_H
#define PG_CLI_RESTART_STEPS_H

#include "base/units.h"
#include "cli/cli.h"
#include "slurm/client/nodes.h"

struct pg_steps {
    struct pg_cli *cli;
    pg_millis timeout;  /* for each step */
    pg_strings nodes;   /* those that must register; none for all that are in service */
    pg_unix_time since; /* a daemon counts only if it started at or after this time */
};

/* Reads --timeout and --nodes. */
bool pg_steps_begin(struct pg_cli *cli, struct pg_steps *steps);

/* Shows progress, and records the step under --json. */
void pg_steps_announce(const struct pg_steps *steps, const char *step, const char *what);

/* Those that are not down, off, or drained and silent. */
pg_strings pg_steps_nodes_in_service(struct pg_pool *pool, pg_nodes nodes);

/* Each returns false, having said why, if the restart must not go on. */
bool pg_step_check_state(const struct pg_steps *steps);
bool pg_step_await_controller(const struct pg_steps *steps);
bool pg_step_await_nodes(const struct pg_steps *steps);
bool pg_step_await_placement(const struct pg_steps *steps);

#endif
