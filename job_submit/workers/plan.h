/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What must be done to the waiting pilots, as a pure function of the sources and the queue. */
#ifndef PG_JOB_SUBMIT_WORKERS_PLAN_H
#define PG_JOB_SUBMIT_WORKERS_PLAN_H

#include "core/backoff_codec.h"
#include "job_submit/workers/pilots.h"

/* Whether pilots of one shape could still start without these nodes, as Slurm has said. */
struct pg_fit {
    uint64_t source, shape;
    uint64_t nodes;     /* a hash of their names */
    uint64_t failed_in; /* the source's, at that time */
    time_t tested_at;
    bool fits;
    size_t number; /* for sorting */
};
typedef PG_LIST(struct pg_fit) pg_fits;

#define PG_FIT_LIFE_S 60

struct pg_change {
    struct pg_watched_pilot *pilot;
    bool sets_begin, sets_excluded;
    time_t begin;         /* ours, or 0 to give it its own back */
    const char *excluded; /* its own and ours, or NULL to give it its own back */

    bool is_trial; /* then ask Slurm if it could start, add `fit` with the answer, and plan again */
    struct pg_fit fit;
    bool splits; /* give one task of the array a record of its own, and look again */

    bool sets_pause; /* in its tag, for whoever cannot read the controller's files */
    const struct pg_pause *pause;
};

struct pg_plan {
    PG_LIST(struct pg_change) changes;
    PG_LIST(uint64_t) stuck; /* the sources whose pilots cannot keep off the bad nodes */
    bool is_steering;        /* some source is not simply flowing */
};

/* Sorts the pilots, and notes in them which are probes. `fits` must be sorted by pg_fits_sort. */
struct pg_plan pg_plan_queue(struct pg_pool *pool, const struct pg_backoff_lists *table,
                             pg_fits fits, pg_watched_pilots pilots, time_t now);

/* Notes in its pilot that a change is about to be made. */
void pg_change_intend(const struct pg_change *change);

/* Also drops those that are too old, and all but the latest of each source and shape. */
void pg_fits_sort(pg_fits *fits, time_t now);

#endif
