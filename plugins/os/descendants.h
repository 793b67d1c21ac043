/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Ending a tree of processes, also those that have left its process group, as timeout(1) does. */
#ifndef PG_OS_DESCENDANTS_H
#define PG_OS_DESCENDANTS_H

/* Notes the children that this process has now, so that they and theirs will be left alone. */
void pg_descendants_spare(void);

/* Kills all others below this process. It allocates nothing. */
void pg_descendants_kill(void);

#endif
