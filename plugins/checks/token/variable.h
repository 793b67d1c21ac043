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

/*
 * Takes the findings about the best of the values. If none is usable and the variable has a doubt,
 * replaces them with a warning and returns true.
 */
bool pg_token_variable_apply_doubt(struct pg_check *check, const struct pg_token_variable *variable,
                                   pg_findings *findings);

#endif
