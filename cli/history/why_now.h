/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For `why`: what keeps a pilot waiting or idle now, and whether to send another. */
#ifndef PG_CLI_HISTORY_WHY_NOW_H
#define PG_CLI_HISTORY_WHY_NOW_H

#include "cli/cli.h"
#include "cli/history/job_history.h"

/* Its source's state is from the controller's table where that can be read, and else from the tag.
 */
void pg_why_show_now(struct pg_cli *cli, const char *data_dir,
                     const struct pg_job_history *history);

#endif
