/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs checks under a deadline. A fork costs more than a healthy check, so one runner takes them in
 * turn, and another is forked only when they have been kept waiting.
 */
#ifndef PG_CHECKS_ENGINE_RUN_H
#define PG_CHECKS_ENGINE_RUN_H

#include "checks/check_row.h"

/* No more checks than this run at once, whatever a job asks for. */
#define PG_MOST_RUNNERS 16

/* Runs those that apply. Adds their facts, and their findings in the rows' order. */
void pg_engine_run_checks(struct pg_pool *pool, const struct pg_check_row *rows, size_t count,
                          const struct pg_launch *launch, struct pg_launch_result *outcome);

#endif
