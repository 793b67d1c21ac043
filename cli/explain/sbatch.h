/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The job that sbatch would submit, worked out with no cluster. */
#ifndef PG_CLI_EXPLAIN_SBATCH_H
#define PG_CLI_EXPLAIN_SBATCH_H

#include "core/job.h"
#include "core/reason.h"

struct pg_submission {
    struct pg_job job;
    const char *script_path; /* NULL for --wrap */
    pg_findings doubts;      /* warnings of what sbatch may take otherwise */
    bool script_is_rejected; /* by sbatch, for its form; one of the doubts says why */
};

/*
 * `words` is an sbatch command line without the "sbatch": options, then a script's path ("-" for
 * standard input) and its arguments, or --wrap. The script's #SBATCH lines and the SBATCH_
 * variables count as they do for the sbatch of this build's release. The job is the caller's, here
 * and now, unless --uid says otherwise. Of a heterogeneous job it is the first component.
 */
bool pg_sbatch_submission(struct pg_pool *pool, pg_strings words, struct pg_submission *submission,
                          struct pg_error *error);

#endif
