/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The shipped presets, tried on jobs of which less is known than at their submission. */
#ifndef PG_CLI_DISCOVER_PRESETS_H
#define PG_CLI_DISCOVER_PRESETS_H

#include "core/config_types.h"

struct pg_preset {
    const char *name, *purpose;
    const char *settings;   /* what a valid profile needs beside Preset=, or "" */
    const char *advice;     /* or NULL */
    const char *usual_name; /* if it needs the script: a pattern for its system's default name */
    const struct pg_profile *profile;
};
/* In the order that a configuration must have them. */
typedef PG_LIST(struct pg_preset) pg_presets;

pg_presets pg_presets_load(struct pg_pool *pool);

/* The first preset that matches, as the controller would judge it; or NULL. `script` may be NULL.
 */
const struct pg_preset *pg_presets_match(struct pg_pool *pool, pg_presets presets, const char *name,
                                         const char *script);

/* For a job whose script is gone: the preset whose system names its jobs so, or NULL. */
const struct pg_preset *pg_presets_guess(struct pg_pool *pool, pg_presets presets,
                                         const char *name);

#endif
