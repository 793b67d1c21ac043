/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a site's script may see of slurmctld, read with Slurm's own code under a hook's locks. */
#ifndef PG_JOB_SUBMIT_SITE_CONTROLLER_H
#define PG_JOB_SUBMIT_SITE_CONTROLLER_H

#include "os/clock.h"
#include "site_lua/library.h"
#include "site_lua/records.h"

/* Starts as {0}. Once it is bound, one hook uses it at a time. */
struct pg_site_controller {
    struct pg_site_daemon daemon;
    struct pg_site_lua lua;
    pg_site_state *state; /* only for reading jobs: no script runs in it */
};

/* Finds all that it needs in the daemon and in Slurm's plugin. */
bool pg_site_controller_bind(struct pg_pool *pool, struct pg_site_controller *controller,
                             const struct pg_site_library *library, struct pg_error *error);
void pg_site_controller_clear(struct pg_site_controller *controller);

/* Makes a snapshot of the partitions, and PG_SITE_ACCESS. False if the layout does not fit. */
bool pg_site_controller_partitions(const struct pg_site_controller *controller,
                                   const struct pg_site_layout *layout, uint32_t owner,
                                   struct pg_text *snapshot, struct pg_text *access);

uint32_t pg_site_controller_owner(const struct pg_site_controller *controller, const void *job);

typedef PG_LIST(void *) pg_site_items;

/* The context of the next function. */
struct pg_site_questions {
    const struct pg_site_controller *controller;
    const struct pg_site_layout
        *layout; /* NULL outside a hook: jobs and reservations look absent */
    const void *updated_job;
    struct pg_pool *pool; /* the hook's */
    /* The queue, once it has been listed: each job's record, and its id. */
    pg_site_items jobs;
    const char **ids;
};

/* A pg_site_listener's `answer`. */
void pg_site_controller_answer(struct pg_pool *pool, void *questions, pg_pairs question,
                               pg_pairs *answer, pg_deadline deadline);

#endif
