/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Telling, with no RPC, whether a step of srun alone could be a pilot's. */
#ifndef PG_SPANK_WORKERS_GUESS_H
#define PG_SPANK_WORKERS_GUESS_H

#include "core/job.h"
#include "store/config_load.h"

struct pg_guess {
    bool may_be_pilot;                /* errs toward true, since the job's tag has the last word */
    const struct pg_profile *profile; /* the first that matches, unless a name could not be found */
};

/*
 * `is_alone`: it is its job's first step, and has one node. `may_read_job`: it is either of the
 * two. Waits for the name service.
 */
struct pg_guess pg_guess_pilot(struct pg_pool *pool, const struct pg_config_file *file,
                               const struct pg_job *job, pg_ids groups, bool is_alone,
                               bool may_read_job);

#endif
