/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A job that Slurm has, explained as if it were submitted again. */
#ifndef PG_CLI_EXPLAIN_EXISTING_JOB_H
#define PG_CLI_EXPLAIN_EXISTING_JOB_H

#include "core/config_types.h"
#include "core/job.h"
#include "core/tag.h"

struct pg_existing_job {
    uint32_t id;       /* 0 for a task of an array that has yet to get one */
    struct pg_job job; /* without its tag and its id, as at submission */
    struct pg_tag tag; /* that it has; the profile is NULL if it has none */
};

bool pg_existing_job_load(struct pg_pool *pool, const char *id, struct pg_existing_job *existing,
                          struct pg_error *error);

/*
 * Slurm gives out neither a job's environment nor its --pilot options, so the tag stands in for
 * them. Returns a tag that binds the job if only they can have chosen its profile; else NULL.
 */
const struct pg_tag *pg_existing_job_binding(struct pg_pool *pool, const struct pg_config *config,
                                             const struct pg_existing_job *existing);

/* Adds the paths that the job's options, or the policy, once put into its tag. */
void pg_existing_job_add_paths(struct pg_pool *pool, const struct pg_existing_job *existing,
                               struct pg_tag *tag);

/* The profile less the keys that cannot be checked for this job, which are added to `left_out`. */
const struct pg_profile *pg_existing_job_checks(struct pg_pool *pool,
                                                const struct pg_existing_job *existing,
                                                const struct pg_profile *profile,
                                                pg_strings *left_out);

#endif
