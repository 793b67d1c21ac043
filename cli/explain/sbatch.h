/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The job that sbatch would submit, worked out with no cluster. */
#ifndef PG_CLI_EXPLAIN_SBATCH_H
#define PG_CLI_EXPLAIN_SBATCH_H

#include "core/job.h"

/*
 * `words` is an sbatch command line without the "sbatch": options, then a script's path ("-" for
 * standard input) and its arguments, or --wrap. The script's #SBATCH lines and the SBATCH_
 * variables count as they do for sbatch. The job is the caller's, here and now, unless --uid says
 * otherwise. Options that no field holds are passed over. *script_path is NULL for --wrap.
 */
bool pg_sbatch_read(struct pg_pool *pool, pg_strings words, struct pg_job *job,
                    const char **script_path, struct pg_error *error);

#endif
