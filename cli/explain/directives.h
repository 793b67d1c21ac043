/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A script's #SBATCH lines, cut into words as sbatch cuts them. */
#ifndef PG_CLI_EXPLAIN_DIRECTIVES_H
#define PG_CLI_EXPLAIN_DIRECTIVES_H

#include "base/error.h"
#include "base/list.h"

/* The lines make one list, so an option's value may be on the next line. */
struct pg_directives {
    pg_strings words;
    pg_strings places; /* FILE:LINE of each word */
    bool has_foreign;  /* there are #PBS or #BSUB lines, which sbatch translates */
};

/* Reads up to the first command, or to the second component of a heterogeneous job. */
bool pg_directives_read(struct pg_pool *pool, const char *script, const char *path,
                        struct pg_directives *directives, struct pg_error *error);

#endif
