/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The checks that explain must leave out, since it cannot fill in their templates. */
#ifndef PG_CLI_EXPLAIN_UNCHECKED_H
#define PG_CLI_EXPLAIN_UNCHECKED_H

#include "core/config_types.h"
#include "core/job.h"

/* The profile less the checks that need {job_id}, which are added to `left_out`. */
const struct pg_profile *pg_unchecked_without_job_id(struct pg_pool *pool, const struct pg_job *job,
                                                     const struct pg_profile *profile,
                                                     pg_strings *left_out);

/* `known` is `profile` less some templates. Takes out what cannot be checked without those. */
void pg_unchecked_drop_dependents(struct pg_pool *pool, const struct pg_profile *profile,
                                  struct pg_profile *known, pg_strings *left_out);

#endif
