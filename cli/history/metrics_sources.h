/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The metrics that come from the queue: each source's pilots, state and core-seconds. */
#ifndef PG_CLI_HISTORY_METRICS_SOURCES_H
#define PG_CLI_HISTORY_METRICS_SOURCES_H

#include "cli/history/metrics_page.h"

/* Names so many sources, those in trouble first, and adds the rest up as one more. */
void pg_metrics_add_sources(struct pg_page *page, const char *data_dir, size_t most);

#endif
