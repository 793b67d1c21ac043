/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * How much pilotguard may add to a job.
 *
 * Linux starts no program that has a variable of over 128 KiB, nor as a rule one with over 2 MiB of
 * them. The tag is copied into the Prolog's environment, and a Prolog that fails drains the node.
 * Slurm's accounting has 64 KiB for AdminComment.
 */
#ifndef PG_CORE_SIZE_LIMITS_H
#define PG_CORE_SIZE_LIMITS_H

#include "base/error.h"
#include "core/reason.h"
#include "core/tag.h"

/* Of the token paths that are added for one job, and likewise of its binds and addresses. */
#define PG_JOB_MAX_PATHS 16
#define PG_JOB_PATH_MAX_BYTES 1024

/* The tag's captures, name and paths as encoded, with the rest of AdminComment. The 4 KiB that
 * remain are for the profile and the verdicts. */
#define PG_TAG_MAX_BYTES ((size_t)60 << 10)
/* What a job carries of its profile, as encoded. */
#define PG_CARRIED_MAX_BYTES ((size_t)16 << 10)
/* One edit or variable, with its name; and what one template gives. */
#define PG_EDIT_MAX_BYTES ((size_t)120 << 10)
/* All the edits of one call of the policy, or all the variables of SetEnv. */
#define PG_ALL_EDITS_MAX_BYTES ((size_t)512 << 10)

/* Is the tag within its limit beside this comment, which may be NULL? */
bool pg_size_check_tag(struct pg_pool *pool, const struct pg_tag *tag, const char *comment,
                       struct pg_error *error);

/*
 * If it is not, adds a tag-too-large finding and leaves out the tag's largest values until it is,
 * since observe mode and Warn= let the job through. The tag's lists must be its own.
 */
void pg_size_fit_tag(struct pg_pool *pool, struct pg_tag *tag, const char *comment,
                     pg_findings *findings);

/* Adds an edit's size to *total_bytes, unless it would pass a limit. Slurm limits the script. */
bool pg_size_count_edit(struct pg_pool *pool, struct pg_pair edit, size_t *total_bytes,
                        struct pg_error *error);

#endif
