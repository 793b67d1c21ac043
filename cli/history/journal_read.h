/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading the journal back. Only the command does. */
#ifndef PG_CLI_HISTORY_JOURNAL_READ_H
#define PG_CLI_HISTORY_JOURNAL_READ_H

#include "store/journal.h"

/* Decodes in place. False for a damaged line, or one that this release cannot understand. */
bool pg_journal_entry_parse(struct pg_pool *pool, char *line, struct pg_journal_entry *entry);

/* Old lines of one user that have made room for their newer ones. */
struct pg_journal_gap {
    uint32_t user_id;
    uint64_t lines;
    time_t until;
};

struct pg_journal_query {
    time_t since;           /* or 0 */
    const char *containing; /* a shortcut: lines without this text are not decoded; or NULL */
    /* The entry lasts only until this returns: see pg_journal_entry_copy. */
    void (*visit)(const struct pg_journal_entry *entry, void *context);
    void (*visit_gap)(const struct pg_journal_gap *gap, void *context); /* or NULL */
    void *context;
    size_t damaged; /* counts the lines that could not be understood */
    time_t first;   /* set to a time from which on the journal has every entry; 0 if it has none */
};

/*
 * Visits the entries, oldest first, in constant memory.
 * error->number is ENOENT if there is no journal, and EACCES if it is not this user's to read.
 */
bool pg_journal_read(struct pg_pool *pool, const char *data_dir, struct pg_journal_query *query,
                     struct pg_error *error);

#endif
