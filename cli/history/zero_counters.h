/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Prometheus's increase() misses a counter's first value, so each must first be seen at zero. */
#ifndef PG_CLI_HISTORY_ZERO_COUNTERS_H
#define PG_CLI_HISTORY_ZERO_COUNTERS_H

#include "core/config.h"
#include "store/counters.h"

/* Adds what is missing of the counters that the first profiles in force can come to have. */
void pg_counters_add_zeros(struct pg_pool *pool, const struct pg_config *config,
                           struct pg_counters *counters);

#endif
