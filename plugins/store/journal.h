/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The journal's files in DataDir. Lines are added to journal.jsonl; a full one becomes
 * journal-NNNNNN.jsonl and is never renamed again, so a reader misses nothing during a rotation.
 */
#ifndef PG_STORE_JOURNAL_H
#define PG_STORE_JOURNAL_H

#include "base/units.h"
#include "core/journal_entry.h"

#define PG_JOURNAL_FILE "journal.jsonl"
#define PG_JOURNAL_MAX_LINE PG_MIB

/*
 * Adds whole lines, and keeps all files within `most_bytes`: first at the cost of the old lines of
 * a user who writes most of the new ones, and then of the oldest files. With an error, `lost` is
 * how many of the lines were not written.
 */
bool pg_journal_append(struct pg_pool *pool, const char *data_dir, uint64_t most_bytes,
                       const char *lines, size_t *lost, struct pg_error *error);

/* Adds the entry's line, with its newline. */
void pg_journal_entry_format(struct pg_text *line, const struct pg_journal_entry *entry);

/* The paths of the rotated files, oldest first. */
pg_strings pg_journal_rotated(struct pg_pool *pool, const char *data_dir);

#endif
