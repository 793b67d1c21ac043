/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a profile makes sense, and which jobs are its own. */
#ifndef PG_CORE_PROFILE_H
#define PG_CORE_PROFILE_H

#include "core/config_types.h"
#include "core/job.h"

/* Judges the keys together, and notes what its templates use. On a fault, *key is the culprit. */
bool pg_profile_validate(struct pg_pool *pool, struct pg_profile *profile, const char **key,
                         struct pg_error *error);

/* One without a Match key matches no job: it is for --pilot=NAME and pilot_classify. */
bool pg_profile_has_match(const struct pg_profile *profile);

/* MatchUser and MatchGroup, which hold however a job came by the profile. */
bool pg_profile_admits(const struct pg_profile *profile, const struct pg_job *job);

/* Tests the other Match keys. Adds what those that match have captured, even if others fail. */
bool pg_profile_describes(struct pg_pool *pool, const struct pg_profile *profile,
                          const struct pg_job *job, pg_pairs *captures);

/* The names that its Match keys capture. */
pg_strings pg_profile_capture_names(struct pg_pool *pool, const struct pg_profile *profile);

/* A value as that capture would hold it: in lower case, if it comes from an account or a QOS. */
const char *pg_profile_capture_value(struct pg_pool *pool, const struct pg_profile *profile,
                                     const char *name, const char *value);

/* Does a script that failed after so long count for back-off? */
bool pg_profile_counts_failure(const struct pg_profile *profile, uint32_t run_time_s);

struct pg_name_prefix pg_profile_name_prefix(const struct pg_profile *profile);

/* The first profile that matches, or NULL. */
const struct pg_profile *pg_profile_find(struct pg_pool *pool, const struct pg_config *config,
                                         const struct pg_job *job, pg_pairs *captures);

#endif
