/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Why a job is no pilot. */
#ifndef PG_CLI_EXPLAIN_NO_PILOT_H
#define PG_CLI_EXPLAIN_NO_PILOT_H

#include "cli/cli.h"
#include "core/job.h"

/* Prints it, and adds to the result's `misses`. The job is in the partition that it would get. */
void pg_explain_no_pilot(struct pg_cli *cli, const struct pg_config *config,
                         const struct pg_job *job);

#endif
