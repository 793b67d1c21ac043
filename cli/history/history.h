/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the subcommands that read the controller's files share. */
#ifndef PG_CLI_HISTORY_HISTORY_H
#define PG_CLI_HISTORY_HISTORY_H

#include "cli/cli.h"
#include "core/journal_entry.h"
#include "core/pauses.h"

/*
 * What can be read even of a broken configuration: that is when metrics and answers matter most.
 * NULL, having said why, if --config names a file that cannot be read, or DataDir hangs.
 */
struct pg_config *pg_history_config(struct pg_cli *cli, pg_strings *errors);
/* Its DataDir, or NULL likewise. */
const char *pg_history_folder(struct pg_cli *cli);

/* Why the controller's saved figures may be wrong by now, or NULL if they are fresh. */
const char *pg_history_staleness(struct pg_pool *pool, time_t saved_at);

/* An error from reading there, with what to do about it. */
const char *pg_history_advice(struct pg_pool *pool, const struct pg_error *error);

/* Has accounting made the caller an operator or an administrator? It takes a moment. */
bool pg_history_is_operator(struct pg_pool *pool);

/* --user, or PG_ANY_USER without it. False, having said why, if there is no such user. */
bool pg_history_user_option(struct pg_cli *cli, uint32_t *user_id);

/* A time for JSON, or null for 0. */
json_t *pg_history_time_json(time_t time);

/* In its largest unit alone, such as "2h". */
const char *pg_history_roughly(struct pg_pool *pool, time_t seconds);

/* The user's name, or else the number. */
const char *pg_history_user(struct pg_pool *pool, uint32_t user_id);

/* "gateway gwuser site=STFC" */
const char *pg_history_source(struct pg_pool *pool, const char *profile, uint32_t user_id,
                              const char *captures);

/* "2026-03-01 14:05:09", in local time. */
const char *pg_history_time(struct pg_pool *pool, time_t time);

#endif
