/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The cgroups of a Slurm step, and moving a process out of them and back. */
#ifndef PG_OS_CGROUP_H
#define PG_OS_CGROUP_H

#include <sys/types.h>

#include "base/error.h"
#include "base/list.h"

/* Folders, one for each hierarchy in which Slurm confines the step. Both are empty elsewhere. */
struct pg_cgroups {
    pg_strings inside;  /* where the process is */
    pg_strings outside; /* Slurm's own, which no job pays or waits for */
};

/* `listing` is the text of /proc/PID/cgroup. */
struct pg_cgroups pg_cgroups_parse(struct pg_pool *pool, const char *listing);
struct pg_cgroups pg_cgroups_of_this_process(struct pg_pool *pool);

/* Needs root. What the process starts afterwards is born there. */
bool pg_cgroups_move(struct pg_pool *pool, pg_strings folders, pid_t pid, struct pg_error *error);

#endif
