/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a job's tag says, in the form of the journal's entries, for where there is no journal. */
#ifndef PG_CLI_HISTORY_TAG_ENTRIES_H
#define PG_CLI_HISTORY_TAG_ENTRIES_H

#include "core/journal_entry.h"
#include "core/tag.h"
#include "slurm/client/queue.h"

typedef PG_LIST(struct pg_journal_entry) pg_journal_entries;

/* What sacct takes off an exit code of that much or more, up to Slurm 25.05. */
#define PG_EXIT_CODE_CUT 128

/* "127"; or "127 or 255", if it may have been cut. */
const char *pg_exit_code_text(struct pg_pool *pool, uint32_t code, bool is_cut);

struct pg_journal_entry pg_tag_entry_of_submission(const struct pg_queued_job *job,
                                                   const struct pg_tag *tag);

/* Adds its launch, if it has had one, and then its end if that was bad. */
void pg_tag_entries_of_launch(struct pg_pool *pool, const struct pg_queued_job *job,
                              const struct pg_tag *tag, pg_journal_entries *entries);

/* Adds its leaving the queue, if it was ended for being idle. */
void pg_tag_entries_of_idleness(struct pg_pool *pool, const struct pg_queued_job *job,
                                const struct pg_tag *tag, pg_journal_entries *entries);

#endif
