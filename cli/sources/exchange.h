/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading the controller's table of sources from DataDir, and having the controller change it. */
#ifndef PG_CLI_SOURCES_EXCHANGE_H
#define PG_CLI_SOURCES_EXCHANGE_H

#include "cli/cli.h"
#include "store/status.h"

/* Those that have run out since the table was saved. */
void pg_exchange_drop_old_pauses(struct pg_backoff_lists *table);

/* Without those, and without the counters. */
bool pg_exchange_load(struct pg_pool *pool, const char *data_dir, struct pg_status *status,
                      struct pg_error *error);

/* The rest are false, having said why, and if need be where and as whom to run the command. */
bool pg_exchange_read(struct pg_cli *cli, const char *data_dir, struct pg_status *status);
bool pg_exchange_ask(struct pg_cli *cli, const char *data_dir,
                     const struct pg_status_request *request);
/* Until the controller has taken all that this process has asked. */
bool pg_exchange_await(struct pg_cli *cli, const char *data_dir);

#endif
