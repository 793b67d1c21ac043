/* SPDX-License-Identifier: GPL-2.0-or-later */
/* For backoff --clear: which pilots wait for back-off, and which of them were then let go. */
#ifndef PG_CLI_SOURCES_CLEAR_H
#define PG_CLI_SOURCES_CLEAR_H

#include "cli/cli.h"
#include "core/backoff_codec.h"
#include "slurm/client/queue.h"

/* The eight digits by which `backoff` names a source. */
const char *pg_clear_short_id(struct pg_pool *pool, uint64_t id);
/* `which` is such an id, a profile or "all". */
bool pg_clear_means(struct pg_pool *pool, const char *which, const char *profile, uint64_t id);

/* Ask before the clearing, since the queue worker releases them within a moment of it. */
bool pg_clear_find_waiting(struct pg_pool *pool, const struct pg_backoff_lists *table,
                           const char *which, pg_queue *waiting, struct pg_error *error);

/* Waits for the worker, and returns the labels of those pilots that no longer wait as they did. */
pg_strings pg_clear_await_release(struct pg_cli *cli, pg_queue waiting);

#endif
