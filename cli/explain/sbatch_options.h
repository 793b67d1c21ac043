/* SPDX-License-Identifier: GPL-2.0-or-later */
/* sbatch's options, and what each does to a job. */
#ifndef PG_CLI_EXPLAIN_SBATCH_OPTIONS_H
#define PG_CLI_EXPLAIN_SBATCH_OPTIONS_H

#include "core/job.h"

/* --export is kept in spank_job_env under this name until the environment is made. */
#define PG_SBATCH_EXPORT "SLURM_EXPORT_ENV"

struct pg_sbatch_option {
    const char *name;
    char letter; /* or 0 */
    enum {
        PG_TAKES_NOTHING,
        PG_TAKES_VALUE,
        PG_TAKES_ATTACHED, /* an optional value, which must follow an '=' */
    } takes;
    const char *target; /* a field or a variable, for `apply` */
    /*
     * False if the value is wrong. NULL if no field holds it, or only implied.c needs it. Such a
     * value may go unchecked, and the files of --nodefile and --export-file are not read.
     */
    bool (*apply)(struct pg_pool *pool, struct pg_job *job, const char *target, const char *value);
    const char *variable; /* that sets it from the environment, or NULL */
    int since, until;     /* the first release that has it and the first that has not, or 0 */
};

/* All of them, since an abbreviation must fit only one. Ends with {0}. */
extern const struct pg_sbatch_option pg_sbatch_options[];

#endif
