/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Receiving a node's report. One normally comes as an update of its job's AdminComment. Where Slurm
 * or another plugin refuses that, it comes as a trial submission, and changes no tag.
 */
#ifndef PG_LAUNCH_CONTROLLER_RECEIVE_H
#define PG_LAUNCH_CONTROLLER_RECEIVE_H

#include "launch/report.h"

/*
 * A hook cannot read a job's AdminComment, so a report brings the text that its node read. This
 * table shows if someone has set another since. Jobs may share a slot, which costs a node one more
 * reading at worst. Starts as {0}; slurmctld's job write lock guards it.
 */
struct pg_comment_edits {
    struct pg_comment_edit {
        time_t time;
        uint64_t text_hash;
    } slots[4093];
};

/* One call of a hook. */
struct pg_receipt {
    struct pg_comment_edits *edits;
    const void *job; /* the one that is being updated, or NULL for a trial submission */
    time_t now;
    time_t control_since; /* when this controller took control */
    /* Has the ledger hear the report, and journals it if it is news. */
    struct pg_launch_heard (*hear)(struct pg_pool *pool, struct pg_report *report, void *context);
    void *context;
};

struct pg_received {
    struct pg_launch_reply reply; /* PG_ANSWER_NONE if the list is no report */
    const char *comment;          /* the job's new AdminComment, or NULL */
    uint32_t tasks_to_say;        /* see slurm/job_update.h */
};

/* `list` must have come from root or SlurmUser. The result shares no memory with it. */
struct pg_received pg_receive_report(struct pg_pool *pool, const struct pg_receipt *receipt,
                                     pg_strings list);

/* For any other update that sets AdminComment. */
void pg_receive_comment(const struct pg_receipt *receipt, const char *comment);

#endif
