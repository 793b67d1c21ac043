/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One decision about one pilot, as the journal keeps it. */
#ifndef PG_CORE_JOURNAL_ENTRY_H
#define PG_CORE_JOURNAL_ENTRY_H

#include <time.h>

#include "base/text.h"
#include "core/job.h"
#include "core/reason.h"

/* Members may be added within a version: readers ignore those that they do not know. */
#define PG_JOURNAL_VERSION 1
/* A longer text is cut, and ends in "...". */
#define PG_JOURNAL_MAX_TEXT 1024

enum pg_event {
    PG_EVENT_SUBMIT,
    PG_EVENT_UPDATE,
    PG_EVENT_LAUNCH,
    PG_EVENT_STEP,
    PG_EVENT_END,
    PG_EVENT_LEFT, /* the queue, however that came about */
    PG_EVENT_COUNT
};

enum pg_outcome {
    PG_OUTCOME_ALLOWED,
    PG_OUTCOME_REFUSED,
    PG_OUTCOME_WOULD_REFUSE, /* and observe mode let it pass */
    PG_OUTCOME_ENDED_EARLY,
    PG_OUTCOME_FAILED, /* its script did, and not early; or Slurm ended it for a fault */
    PG_OUTCOME_COUNT
};

extern const char *const pg_event_names[PG_EVENT_COUNT];
extern const char *const pg_outcome_names[PG_OUTCOME_COUNT];

struct pg_journal_entry {
    time_t time;
    enum pg_event event;
    enum pg_outcome outcome;
    const char *reason;     /* NULL if it was allowed */
    const char *submission; /* joins a job's entries to that of its submission; or NULL */
    uint32_t job_id;        /* 0 for a submission, which has none yet */
    const char *array_task; /* "12_3", or NULL */
    const char *node;       /* NULL on the controller's own decisions */

    /* These three are the pilot's source. */
    const char *profile;
    uint32_t user_id;
    pg_pairs captures;

    bool observe;
    pg_findings findings;
    uint32_t failures; /* of the source, in a row, if this one counted towards back-off */
    bool is_avoided;   /* a failure, after which its source's pilots keep off the node */
    bool blames_node;  /* a failure that no user can have brought about at will */

    const char *state; /* Slurm's, of a pilot that has left the queue */
    /* Of a script that failed; else 0. One that has left the queue has the last two. */
    uint32_t exit_code, run_time_s;
    bool exit_code_is_cut; /* it is from sacct, and may have been 128 more; never in the journal */
    bool exit_counts;      /* for back-off, as FailedExit decides of a script */

    /* A submission's alone. In observe mode, `delay` and `edits` are what was withheld. */
    uint32_t delay_s; /* of back-off */
    pg_strings edits; /* their keys: a value may be a secret */
    pg_pairs job;     /* see pg_journal_entry_job */
};

/* A copy that shares nothing with the original. */
struct pg_journal_entry pg_journal_entry_copy(struct pg_pool *pool,
                                              const struct pg_journal_entry *entry);

/* A copy of all of a job that may be recorded: no script, arguments or environment. */
struct pg_job *pg_journal_entry_copy_job(struct pg_pool *pool, const struct pg_job *job);

/* The job as it was submitted, less what is never recorded. */
struct pg_job pg_journal_entry_job(struct pg_pool *pool, const struct pg_journal_entry *entry);

/* Did the pilot lack something, go unchecked or end badly? Work that must not run is no failure. */
bool pg_journal_entry_is_failure(const struct pg_journal_entry *entry);

/*
 * The value for blames_node. A script ends as its owner likes, so its end counts only for an
 * account that the profile names.
 */
bool pg_journal_entry_blames_node(const struct pg_journal_entry *entry, bool account_is_named);

/* "site=STFC,queue=long" */
const char *pg_journal_entry_captures(struct pg_pool *pool, const struct pg_journal_entry *entry);

#endif
