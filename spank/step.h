/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The step that slurmstepd is launching, as SPANK shows it. */
#ifndef PG_SPANK_STEP_H
#define PG_SPANK_STEP_H

#include <slurm/spank.h>

#include "launch/node/step.h"

/* The step's environment, in place. */
pg_strings pg_step_environment(spank_t spank);

/* `arguments` are those of the plugin's line in plugstack.conf. Outside a step, only they count. */
struct pg_step pg_step_read(struct pg_pool *pool, spank_t spank, pg_strings arguments);

/* Only what pg_identify_trigger needs, since every job pays for it. */
struct pg_step pg_step_glance(spank_t spank);

#endif
