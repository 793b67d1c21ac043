/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The credential that a variable holds: env:NAME in the job's environment, or script:NAME. */
#ifndef PG_CHECKS_TOKEN_VARIABLE_H
#define PG_CHECKS_TOKEN_VARIABLE_H

#include "checks/check.h"

#define PG_TOKEN_AS_PATH                                                                           \
    "a token itself stands where its path belongs; for a variable that holds one, write env:NAME " \
    "without braces"

struct pg_token_variable {
    const char *name;
    pg_pairs values; /* any of which the pilot may use; the key says where it is, for a message */
    const char *absence; /* why there is none; NULL if there is, or if only a run can tell */
    const char *doubt;   /* why it may have a value besides those; or NULL */
};

/* The NAME of env:NAME or script:NAME. NULL for a path, and for NULL. */
const char *pg_token_variable_name(const char *source);

/* False if the source is a path. */
bool pg_token_variable_read(struct pg_check *check, const char *source,
                            struct pg_token_variable *variable);

/* The one value that the script's programs find in a variable: the script's, or else the job's. */
struct pg_script_variable {
    const char *value; /* NULL if it is unset, empty or in doubt */
    const char *doubt; /* why only a run can tell; or NULL */
};
struct pg_script_variable pg_script_variable_read(struct pg_check *check, const char *name);

#define PG_RELATIVE_DOUBT "its path is relative, and the script may change its folder"

/* The warning for what only a run of the script can tell. */
struct pg_finding *pg_add_unjudged(struct pg_pool *pool, pg_findings *findings, const char *what,
                                   const char *doubt);

/*
 * Takes the findings about the best of the values. If none is usable and the variable has a doubt,
 * replaces them with a warning and returns true.
 */
bool pg_token_variable_apply_doubt(struct pg_check *check, const struct pg_token_variable *variable,
                                   pg_findings *findings);

#endif
