/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One attempt to get a report to the controller. It goes as an update of its job, which also writes
 * the tag. Slurm lets no plugin see the update of a job that has ended, nor any while it waits for
 * slurmdbd, and it or an earlier plugin may refuse it. The report then goes as a trial submission.
 */
#ifndef PG_LAUNCH_NODE_SEND_H
#define PG_LAUNCH_NODE_SEND_H

#include "launch/node/io.h"

/* The longest attempt, once nothing waits for it. It outlasts a switch of controllers. */
#define PG_SEND_TIMEOUT_MS (15 * PG_SECOND)

struct pg_sent {
    struct pg_launch_reply reply;
    bool controller_is_up; /* it gave the job's info */
    bool job_has_ended;
    bool is_dropped;  /* the job's info showed that there is nothing to tell */
    bool tag_is_owed; /* a later attempt may yet write it */
};

/*
 * `info` is the job's if it has just been read; with NULL it is read first. If the tag can never be
 * written, that is added to the report's findings.
 */
struct pg_sent pg_send_report(struct pg_io *io, struct pg_report *report,
                              const struct pg_job_info *info, pg_deadline deadline);
/* Sends it as a trial submission, which writes no tag. */
struct pg_launch_reply pg_send_trial(struct pg_io *io, const struct pg_report *report,
                                     pg_deadline deadline);
/* Is there no use in sending it again? */
bool pg_sent_is_settled(struct pg_sent sent);

#endif
