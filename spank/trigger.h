/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Telling, with no process and no RPC, the steps that could be a pilot's from all the others. */
#ifndef PG_SPANK_TRIGGER_H
#define PG_SPANK_TRIGGER_H

#include "spank/step.h"

enum pg_trigger {
    PG_TRIGGER_NO,
    PG_TRIGGER_YES,
    PG_TRIGGER_GUESS, /* srun outside a batch job, whose environment slurmctld never had */
};

/* Looks at the environment alone. */
enum pg_trigger pg_trigger_read(spank_t spank);

/* Reads the configuration. Errs toward true: the job's tag has the last word. */
bool pg_trigger_guess(struct pg_pool *pool, const struct pg_step *step);

#endif
