/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * All that the plugin does in a slurmctld of another series, whose requests it cannot read. Jobs
 * fare as they would without pilotguard: they pass, and the site's JobSubmitLua goes back to
 * Slurm's own plugin, which needs only the pointers.
 */
#ifndef PG_JOB_SUBMIT_OTHER_SERIES_H
#define PG_JOB_SUBMIT_OTHER_SERIES_H

#include <stdint.h>

void pg_other_series_start(void);
void pg_other_series_stop(void);

/* Both hooks. `record` is NULL for a submission. Returns a Slurm error code. */
int pg_other_series_hook(void *request, void *record, uint32_t caller, char **message);

#endif
