/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sources that PROFILE, --user and --capture name, for pause and resume. */
#ifndef PG_CLI_SOURCES_SCOPE_H
#define PG_CLI_SOURCES_SCOPE_H

#include "cli/cli.h"
#include "core/backoff_codec.h"

/*
 * Fills in the profile, the user and the captures; false, having said why. What a pause of `table`
 * names is known too, so that it can be ended after its profile has changed or gone.
 */
bool pg_scope_read(struct pg_cli *cli, const struct pg_config *config,
                   const struct pg_backoff_lists *table, struct pg_pause *scope);

/* Does `scope` name every source of the pause? */
bool pg_scope_contains(const struct pg_pause *scope, const struct pg_pause *pause);
/* Could one source belong to both? */
bool pg_scope_overlaps(struct pg_pool *pool, const struct pg_pause *scope,
                       const struct pg_pause *pause);

/* Copies a text into a member of a pause; false, having said that `what` is too long. */
bool pg_scope_set_text(struct pg_cli *cli, const char *what, const char *text, char *member,
                       size_t size);

#endif
