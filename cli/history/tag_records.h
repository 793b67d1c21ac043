/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a job's tag says, in the form of the journal's records, for where there is no journal. */
#ifndef PG_CLI_HISTORY_TAG_RECORDS_H
#define PG_CLI_HISTORY_TAG_RECORDS_H

#include "core/journal_record.h"
#include "core/tag.h"
#include "slurm/client/queue.h"

typedef PG_LIST(struct pg_record) pg_records;

struct pg_record pg_tag_record_of_submission(const struct pg_queued_job *job,
                                             const struct pg_tag *tag);

/* Adds its launch, if it has had one, and then its end if that was bad. */
void pg_tag_records_of_launch(struct pg_pool *pool, const struct pg_queued_job *job,
                              const struct pg_tag *tag, pg_records *records);

#endif
