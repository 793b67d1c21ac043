/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Workers left from before an exec: a slurmctld in the foreground reconfigures that way. */
#ifndef PG_SUPERVISOR_ORPHANS_H
#define PG_SUPERVISOR_ORPHANS_H

#include "base/pool.h"

/* Stops and reaps this process's workers. Only its first call does anything. */
void pg_orphans_reap(struct pg_pool *pool);

#endif
