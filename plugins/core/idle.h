/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A tag's notes of idleness. Each node that finds its part of a pilot idle adds one, as
 * NODE/SINCE/SEEN by the controller's clock, and takes it out when there is work again.
 */
#ifndef PG_CORE_IDLE_H
#define PG_CORE_IDLE_H

#include "base/units.h"
#include "core/tag.h"

/* A wider pilot is not measured, since each of its nodes would write to its tag. */
#define PG_IDLE_MOST_NODES 16

struct pg_idleness {
    pg_unix_time since; /* 0 if it is not known to be idle */
    pg_unix_time seen;  /* when that was last known to hold */
};

/* Replaces the node's note, or with no `since` takes it out. */
void pg_idle_note(struct pg_pool *pool, struct pg_tag *tag, const char *node,
                  struct pg_idleness idleness);

/* Of the whole pilot, which needs a note from each node. One older than `resumed` is void. */
struct pg_idleness pg_idle_of_pilot(struct pg_pool *pool, const struct pg_tag *tag,
                                    uint32_t node_count, pg_unix_time resumed);

#endif
