/* SPDX-License-Identifier: GPL-2.0-or-later */
/* --pilot, --pilot-token and --pilot-bind. Slurm itself carries them to job_submit. */
#ifndef PG_SPANK_OPTIONS_H
#define PG_SPANK_OPTIONS_H

#include <slurm/spank.h>
#include <stdbool.h>

void pg_options_register(spank_t spank);

/* In a client, once the options are read: Slurm would pass on only the last of a repeated one. */
void pg_options_pass_on(spank_t spank);

bool pg_options_given(void);

#endif
