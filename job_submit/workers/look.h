/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One look at one user's jobs: report those that have left, count the rest, and steer them. */
#ifndef PG_JOB_SUBMIT_WORKERS_LOOK_H
#define PG_JOB_SUBMIT_WORKERS_LOOK_H

#include "job_submit/workers/findings.h"
#include "job_submit/workers/plan.h"
#include "os/clock.h"

/* What lasts from one look to the next. Starts with its id and folder. */
struct pg_watched_user {
    uint32_t id;
    const char *folder;
    struct pg_pool pool;
    bool is_read; /* its file has been */
    pg_watched_pilots pilots;
    pg_fits fits;
    uint64_t saved;   /* a hash of what is in the file */
    bool has_put_off; /* its last look left its changes to the next */
};

struct pg_user_look {
    bool has_failed;   /* slurmctld did not give the jobs */
    bool has_pilots;   /* that wait or run */
    bool is_steering;  /* as in the plan */
    bool must_return;  /* at once, since the look has changed what there is to see */
    pg_deadline spent; /* in loading the jobs, as nanoseconds */
};

/* Without `settled`, it counts nothing. */
struct pg_user_look pg_user_look_at(struct pg_watched_user *user,
                                    const struct pg_backoff_lists *table,
                                    const struct pg_settled_counts *settled);

#endif
