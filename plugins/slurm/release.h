/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Slurm's releases, and which one this process runs. A series, such as 24.11, has one layout of the
 * public structures in all its point releases, so a build serves the whole series.
 */
#ifndef PG_SLURM_RELEASE_H
#define PG_SLURM_RELEASE_H

#include <stdint.h>

#include "base/pool.h"

/* A release as Slurm packs it into plugin_version. */
#define PG_RELEASE(year, month, micro) ((uint32_t)((year) << 16 | (month) << 8 | (micro)))
#define PG_SAME_SERIES(one, other) ((one) >> 8 == (other) >> 8)

const char *pg_release_text(struct pg_pool *pool, uint32_t release);

/* The path of a library that this process has loaded, by the start of its file's name; or NULL. */
const char *pg_release_find_loaded(const char *prefix);

/* Of the Slurm code in this process, whatever has been installed since. 0 if that cannot be told.
 */
uint32_t pg_release_running(void);

/*
 * Defines a plugin's plugin_version. Slurm reads it after the constructors have run, and fails on
 * any number but its own, so it gets its own. The file keeps the release that it was built for.
 * The write goes through a private name, since another library's plugin_version could stand in for
 * the public one.
 */
#define PG_PLUGIN_VERSION(built_for)                                                               \
    static uint32_t own_version = (built_for);                                                     \
    __attribute__((constructor)) static void adopt_release(void)                                   \
    {                                                                                              \
        pg_release_adopt(&own_version);                                                            \
    }                                                                                              \
    extern uint32_t plugin_version __attribute__((alias("own_version")))

void pg_release_adopt(uint32_t *version);

/* In a plugin: the release that it has told Slurm. */
uint32_t pg_release_adopted(void);

/* In a plugin: if so, no structure of Slurm's may be read or passed to it. */
bool pg_release_is_other_series(void);

/* Says so, to follow a subject: "was built for Slurm 23.11.4, and cannot work in 24.05.1". */
const char *pg_release_mismatch(struct pg_pool *pool);

#endif
