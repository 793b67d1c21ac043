/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lengths of time and sizes, as people write them. */
#ifndef PG_BASE_UNITS_H
#define PG_BASE_UNITS_H

#include <stdint.h>

#include "base/pool.h"

typedef int64_t pg_millis;
typedef int64_t pg_seconds;
typedef int64_t pg_unix_time; /* seconds since the epoch */

#define PG_SECOND ((pg_millis)1000)
#define PG_MINUTE (60 * PG_SECOND)
#define PG_HOUR (60 * PG_MINUTE)
#define PG_DAY (24 * PG_HOUR)
#define PG_MIB ((size_t)1 << 20)

/* "100ms", "1.5s", "1h30m", "7d", Slurm's "[days-]hours:minutes:seconds", or bare seconds. */
bool pg_parse_duration(const char *string, pg_millis *duration);

/* The two largest units, such as "2h 5m". */
const char *pg_format_duration(struct pg_pool *pool, pg_millis duration);

/* "512K", "32M", "1GiB", or bare megabytes as in slurm.conf. */
bool pg_parse_size(const char *string, uint64_t *bytes);

#endif
