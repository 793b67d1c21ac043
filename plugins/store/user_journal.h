/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A small journal for each user, in DataDir/users/UID, which that user may read and not write. It
 * holds only what Slurm has told that user too: the nodes' verdicts, and rejected submissions.
 */
#ifndef PG_STORE_USER_JOURNAL_H
#define PG_STORE_USER_JOURNAL_H

#include "core/journal_entry.h"

/* For pg_journal_read. */
const char *pg_user_journal_folder(struct pg_pool *pool, const char *data_dir, uint32_t user_id);

/* Does nothing if it cannot, as on a file system without ACLs: the main journal has the entry. */
void pg_user_journal_add(struct pg_pool *pool, const char *data_dir, uint64_t journal_size,
                         const struct pg_journal_entry *entry);

#endif
