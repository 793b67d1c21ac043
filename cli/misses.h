/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which Match keys of a profile a job fails. */
#ifndef PG_CLI_MISSES_H
#define PG_CLI_MISSES_H

#include "core/config_types.h"
#include "core/job.h"

struct pg_miss {
    const char *key;
    pg_strings wanted; /* the key's values */
    const char *what;  /* it is about, such as "name" */
    const char *value; /* the job's; NULL if it has none, and for a script or an environment */
    bool is_given;     /* the job has such a thing at all */
};
typedef PG_LIST(struct pg_miss) pg_misses;

/* None for a profile that matches, and for one that has no Match key. */
pg_misses pg_misses_find(struct pg_pool *pool, const struct pg_profile *profile,
                         const struct pg_job *job);

/* Takes the missed key out of a copy of the profile. */
void pg_miss_drop_key(const struct pg_miss *miss, struct pg_profile *profile);

#endif
