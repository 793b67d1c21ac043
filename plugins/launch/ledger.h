/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The controller's ledger: which jobs have started, who holds each lock, and which reports it has
 * counted. Entries never change: one replaces the earlier ones of its launch.
 *
 * It has room for twice its capacity. When that is full, a user who has more than half of it loses
 * their own oldest entry; without such a user, the oldest of all goes. So whatever one user adds,
 * the last `capacity` entries of the others stay.
 */
#ifndef PG_LAUNCH_LEDGER_H
#define PG_LAUNCH_LEDGER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What has been heard of one launch so far. These values are stored. */
enum pg_launch_flag {
    PG_HEARD_GRANTED = 1, /* it asked to start, and may */
    PG_HEARD_STARTED = 2, /* it started without that answer */
    PG_HEARD_REFUSED = 4, /* which gives a grant back */
    PG_HEARD_ENDED = 8,
};

enum pg_launch_key {
    PG_KEY_OF_LAUNCH,
    PG_KEY_OF_JOB,
    PG_KEY_OF_LOCK,
    PG_LAUNCH_KEYS
};

struct pg_ledger_entry {
    uint64_t keys[PG_LAUNCH_KEYS]; /* 0 for none */
    uint32_t job_id, user_id;
    uint8_t flags;
    char node[71]; /* which leaves no padding; a longer name is cut, and is only ever shown */
};

struct pg_ledger;

/* NULL without memory. It allocates nothing later, and free() frees it. */
struct pg_ledger *pg_ledger_create(size_t capacity);
void pg_ledger_add(struct pg_ledger *ledger, const struct pg_ledger_entry *entry);

/* Entries are numbered from 1, as they are added. These give the last `capacity` of them. */
uint64_t pg_ledger_first(const struct pg_ledger *ledger);
uint64_t pg_ledger_end(const struct pg_ledger *ledger);
const struct pg_ledger_entry *pg_ledger_at(const struct pg_ledger *ledger, uint64_t number);

/* A walk over all that is held, oldest first, which ends in NULL. Entries may be added during it.
 */
void pg_ledger_rewind(struct pg_ledger *ledger);
const struct pg_ledger_entry *pg_ledger_walk(struct pg_ledger *ledger);

/* The latest entry of a launch, or NULL. Like all results, it lasts until the next is added. */
const struct pg_ledger_entry *pg_ledger_find(const struct pg_ledger *ledger, uint64_t launch);
/* The latest launch, other than `except`, that has started this job or under this lock; or NULL. */
const struct pg_ledger_entry *pg_ledger_start(const struct pg_ledger *ledger,
                                              enum pg_launch_key kind, uint64_t key,
                                              uint64_t except);

#endif
