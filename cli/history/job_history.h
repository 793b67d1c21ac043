/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that can be learnt of one job: from the queue, from accounting and from the journal. */
#ifndef PG_CLI_HISTORY_JOB_HISTORY_H
#define PG_CLI_HISTORY_JOB_HISTORY_H

#include "cli/history/tag_entries.h"
#include "core/config.h"

struct pg_job_history {
    /* Set by the caller. */
    uint32_t id;            /* of the job, or of its array */
    const char *array_task; /* "12_3", or NULL */

    const struct pg_queued_job *job; /* NULL if Slurm does not know it */
    pg_journal_entries entries;      /* oldest first; none if it is no pilot */
    struct pg_tag_wait wait;         /* as its tag has it */
    const char *overwritten_with;    /* the AdminComment that took the place of its tag, or NULL */
    bool is_in_doubt;                /* it may be a pilot, and only the journal could tell */
    bool from_tag;       /* the journal lacks its launch, so that was read from the tag */
    pg_strings sources;  /* of "queue", "accounting" and "journal" */
    pg_strings troubles; /* why some of those could not be asked */
};

void pg_job_history_gather(struct pg_pool *pool, struct pg_config *config,
                           struct pg_job_history *history);

#endif
