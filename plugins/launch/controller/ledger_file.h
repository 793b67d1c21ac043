/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The controller's ledger on disk: "launches.1", which grows, and "launches.1.old".
 * The 1 is the format's version. Each line is an entry with a checksum, so that damage costs only
 * the lines that it touches.
 */
#ifndef PG_LAUNCH_CONTROLLER_LEDGER_FILE_H
#define PG_LAUNCH_CONTROLLER_LEDGER_FILE_H

#include "base/error.h"
#include "launch/ledger.h"

/* What the ledger holds in memory. */
#define PG_LEDGER_CAPACITY 131072

/* Adds the saved entries to a ledger, and counts the damaged lines. Absent files are empty. */
bool pg_ledger_file_read(struct pg_pool *pool, const char *folder, struct pg_ledger *ledger,
                         size_t *damaged, struct pg_error *error);

/* Appends entries, making the folder if need be. It does not wait for them to reach the disk. */
bool pg_ledger_file_append(struct pg_pool *pool, const char *folder,
                           const struct pg_ledger_entry *entries, size_t count,
                           struct pg_error *error);
/* Waits until what was appended is on the disk. Another thread may append meanwhile. */
bool pg_ledger_file_sync(struct pg_pool *pool, const char *folder, struct pg_error *error);

#endif
