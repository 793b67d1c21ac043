/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A pause as the commands show it, from the controller's table or from a pilot's tag. */
#ifndef PG_CLI_SOURCES_PAUSE_VIEW_H
#define PG_CLI_SOURCES_PAUSE_VIEW_H

#include "cli/cli.h"
#include "core/backoff_codec.h"
#include "core/tag.h"
#include "slurm/client/queue.h"

/* Adds the pause that this pilot's tag tells of, for its source alone, unless that is over. */
void pg_pause_add_from_tag(struct pg_pool *pool, const struct pg_queued_job *job,
                           const struct pg_tag *tag, time_t now, struct pg_backoff_lists *table);

/* "gateway gwuser site=STFC", or "gateway (any user)". */
const char *pg_pause_scope(struct pg_pool *pool, const struct pg_pause *pause);

/* "paused by ann until 2026-03-01 14:05:09: new token on Monday" */
const char *pg_pause_clause(struct pg_pool *pool, const struct pg_pause *pause);

json_t *pg_pause_json(const struct pg_cli *cli, const struct pg_pause *pause);
json_t *pg_pauses_json(const struct pg_cli *cli, const struct pg_backoff_lists *table);

#endif
