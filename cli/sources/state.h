/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether a source is flowing, probing or paused, and the words for that in every view. */
#ifndef PG_CLI_SOURCES_STATE_H
#define PG_CLI_SOURCES_STATE_H

#include "cli/cli.h"
#include "core/backoff_codec.h"

struct pg_source_state {
    const struct pg_pause *pause; /* or NULL */
    time_t next_probe;            /* 0 unless it is probing; may have passed */
    pg_strings avoided;           /* the nodes that it keeps off */
    bool observe;                 /* the last two are only what enforce mode would do */
    bool is_unknown;              /* without the controller's table, but for a pause */
    uint32_t failures;            /* in a row */
    time_t delayed_until;         /* the end of the period after the last, or 0 */
};

/* `source` need only have its profile, user and captures. */
struct pg_source_state pg_source_state_of(struct pg_pool *pool,
                                          const struct pg_backoff_lists *table,
                                          const struct pg_journal_entry *source, time_t now);
struct pg_source_state pg_source_state_of_row(struct pg_pool *pool,
                                              const struct pg_backoff_lists *table,
                                              const struct pg_backoff_source *row, time_t now);

/* "flowing", "probing" or "paused"; NULL if that is not known. */
const char *pg_source_state_name(const struct pg_source_state *state);

/* A clause each for the probing and the nodes, such as "keeps off c[1,3]". */
pg_strings pg_source_state_clauses(struct pg_pool *pool, const struct pg_source_state *state,
                                   time_t now);

/* Adds state, next_probe, avoided_nodes and pause. */
void pg_source_state_add_json(const struct pg_cli *cli, const struct pg_source_state *state,
                              json_t *object);

#endif
