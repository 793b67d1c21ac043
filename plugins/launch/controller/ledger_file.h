/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The controller's ledger on disk. "launches.1" grows. Once it is long, all that the ledger holds
 * is written to a draft, which becomes "launches.1.old" and takes the place of both. The 1 is the
 * format's version. Each line is an entry with a checksum, so that damage costs only the lines that
 * it touches.
 */
#ifndef PG_LAUNCH_CONTROLLER_LEDGER_FILE_H
#define PG_LAUNCH_CONTROLLER_LEDGER_FILE_H

#include "base/error.h"
#include "launch/ledger.h"

/* Its room is twice this: a day of 5,000 nodes with 100 launches each. */
#define PG_LEDGER_CAPACITY 262144

#define PG_LEDGER_FILE "launches.1"
#define PG_LEDGER_DRAFT "launches.1.new"

struct pg_ledger_lines {
    _Atomic size_t whole; /* another thread may watch this grow */
    size_t damaged;
};

/* Adds the saved entries to a ledger, and counts their lines. Absent files are empty. */
bool pg_ledger_file_read(struct pg_pool *pool, const char *folder, struct pg_ledger *ledger,
                         struct pg_ledger_lines *lines, struct pg_error *error);

/* To one of those two, making the folder if need be. It does not wait for the disk. */
bool pg_ledger_file_append(struct pg_pool *pool, const char *folder, const char *name,
                           const struct pg_ledger_entry *entries, size_t count,
                           struct pg_error *error);
/* Waits until what was appended is on the disk. Another thread may append meanwhile. */
bool pg_ledger_file_sync(struct pg_pool *pool, const char *folder, struct pg_error *error);

/* Is it time for a draft? */
bool pg_ledger_file_is_long(struct pg_pool *pool, const char *folder);
/* Puts the draft in the place of both files. It must lack nothing that was appended to them. */
bool pg_ledger_file_adopt_draft(struct pg_pool *pool, const char *folder, struct pg_error *error);
void pg_ledger_file_discard_draft(struct pg_pool *pool, const char *folder);

#endif
