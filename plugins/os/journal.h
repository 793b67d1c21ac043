/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The journal's files in DataDir. Lines are added to journal.jsonl; a full one becomes
 * journal-NNNNNN.jsonl and is never renamed again, so a reader misses nothing during a rotation.
 */
#ifndef PG_OS_JOURNAL_H
#define PG_OS_JOURNAL_H

#include "core/record.h"
#include "core/units.h"

#define PG_JOURNAL_FILE "journal.jsonl"
#define PG_JOURNAL_MAX_LINE PG_MIB

/*
 * Adds whole lines, and removes the oldest files to keep all within `most_bytes`. With an error,
 * `lost` is how many of the lines were not written.
 */
bool pg_journal_append(struct pg_pool *pool, const char *data_dir, uint64_t most_bytes,
                       const char *lines, size_t *lost, struct pg_error *error);

struct pg_journal_query {
    time_t since;           /* or 0 */
    const char *containing; /* a shortcut: lines without this text are not decoded; or NULL */
    /* The record lasts only until this returns: see pg_record_copy. */
    void (*visit)(const struct pg_record *record, void *context);
    void *context;
    size_t damaged; /* counts the lines that could not be understood */
};

/*
 * Visits the records, oldest first, in constant memory. Not for use inside a daemon.
 * error->number is ENOENT if there is no journal, and EACCES if it is not this user's to read.
 */
bool pg_journal_read(struct pg_pool *pool, const char *data_dir, struct pg_journal_query *query,
                     struct pg_error *error);

#endif
