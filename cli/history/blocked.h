/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which of Slurm's reasons mean that a waiting job cannot start as things stand. */
#ifndef PG_CLI_HISTORY_BLOCKED_H
#define PG_CLI_HISTORY_BLOCKED_H

#include "slurm/client/queue.h"

/* One line of at most 76 characters; NULL for a job that only has to wait for its turn. */
const char *pg_blocked_remedy(const struct pg_queued_job *job);

#endif
