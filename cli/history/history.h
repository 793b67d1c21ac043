/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the subcommands that read the controller's files share. */
#ifndef PG_CLI_HISTORY_HISTORY_H
#define PG_CLI_HISTORY_HISTORY_H

#include "cli/cli.h"
#include "core/journal_record.h"

/*
 * DataDir, even from a broken configuration: that is when metrics and answers matter most. NULL,
 * having said why, if --config names a file that cannot be read.
 */
const char *pg_history_folder(struct pg_cli *cli);

/* An error from reading there, with what to do about it. */
const char *pg_history_advice(struct pg_pool *pool, const struct pg_error *error);

/* The user's name, or else the number. */
const char *pg_history_user(struct pg_pool *pool, uint32_t user_id);

/* "2026-03-01 14:05:09", in local time. */
const char *pg_history_time(struct pg_pool *pool, time_t time);

#endif
