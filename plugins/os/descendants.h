/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ending a tree of processes, also those that have left its process group, as timeout(1) does. */
#ifndef PG_OS_DESCENDANTS_H
#define PG_OS_DESCENDANTS_H

#include <sys/types.h>

/* Kills all below a process that is stopped, or is the caller. It allocates nothing. */
void pg_descendants_kill(pid_t ancestor);

#endif
