/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For `why`: what the state of its source does to a pilot that waits. */
#ifndef PG_CLI_HISTORY_WAITING_H
#define PG_CLI_HISTORY_WAITING_H

#include "cli/cli.h"
#include "cli/history/job_history.h"

/* From the controller's table where that can be read, and else from the tag. */
void pg_waiting_show(struct pg_cli *cli, const char *data_dir,
                     const struct pg_job_history *history);

#endif
