/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The table of sources as pairs, for controller.status and for the queue worker. */
#ifndef PG_CORE_BACKOFF_CODEC_H
#define PG_CORE_BACKOFF_CODEC_H

#include "base/members.h"
#include "core/backoff.h"

/* A copy of what is in use of a table. */
struct pg_backoff_lists {
    uint64_t version;
    PG_LIST(struct pg_backoff_source) sources;
    PG_LIST(struct pg_avoided_node) nodes; /* those that are avoided, if only in observe mode */
    PG_LIST(struct pg_pause) pauses;
    PG_LIST(struct pg_pilot_count) counts; /* of the sources that have a limit */
};

extern const struct pg_member pg_pause_members[];

/* Settles each source, and copies those that have anything to say. */
struct pg_backoff_lists pg_backoff_list(struct pg_pool *pool, struct pg_backoff *table, time_t now);
/* Adds saved lists to a table. */
void pg_backoff_put_back(struct pg_backoff *table, const struct pg_backoff_lists *lists,
                         time_t now);

void pg_backoff_encode(struct pg_pool *pool, pg_pairs *message,
                       const struct pg_backoff_lists *lists);
struct pg_backoff_lists pg_backoff_decode(struct pg_pool *pool, pg_pairs message);

#endif
