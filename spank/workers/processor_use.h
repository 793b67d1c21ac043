/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How much processor time a job has used on this node, with that of its children that have ended.
 */
#ifndef PG_SPANK_WORKERS_PROCESSOR_USE_H
#define PG_SPANK_WORKERS_PROCESSOR_USE_H

#include <sys/types.h>

#include "base/list.h"
#include "base/units.h"

struct pg_processes;

/* `root` is "", or a test's folder with a proc and a sys in it. */
struct pg_processes *pg_processes_read(struct pg_pool *pool, const char *root);

struct pg_processor_use {
    bool is_running; /* that process is a slurmstepd of the job; else nothing more is set */
    bool is_unknown; /* a process is stopped, or may be causing work that cannot be seen */
    pg_millis time;  /* only its growth means anything. It may include others' time. */
    uint64_t steps;  /* changes when one comes or goes */
};

/* Of all the job's steps on the node of that slurmstepd. */
struct pg_processor_use pg_processor_use_of(struct pg_pool *pool, struct pg_processes *processes,
                                            pid_t stepd, uint32_t job_id, uid_t user_id);

#endif
