/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One attempt to get a report to the controller. It goes as an update of its job, which also writes
 * the tag. Slurm lets no plugin see the update of a job that has ended, nor any while it waits for
 * slurmdbd, and an earlier plugin may refuse it. The report then goes as a trial submission.
 */
#ifndef PG_SPANK_REPORT_SEND_H
#define PG_SPANK_REPORT_SEND_H

#include "launch/report.h"
#include "spank/rpc.h"

/* The longest that an attempt takes once nothing waits for it. It outlasts a switch of controllers.
 */
#define PG_SEND_TIMEOUT_MS (15 * PG_SECOND)

struct pg_sent {
    struct pg_launch_reply reply;
    bool controller_is_up; /* it answered the reading of the job's record */
    bool job_has_ended;
    bool tag_is_owed; /* a later attempt may yet write it */
};

/*
 * `record` is the job's record if it has just been read; with NULL it is read first. If the tag
 * can never be written, that is added to the report's findings.
 */
struct pg_sent pg_report_send(struct pg_rpc *rpc, struct pg_report *report, const pg_pairs *record,
                              pg_deadline deadline);
/* Is there no use in sending it again? */
bool pg_report_is_settled(struct pg_sent sent);

/* Is this the record of the report's job, and not of a later one with its id? */
bool pg_report_is_about(struct pg_pool *pool, const struct pg_report *report, pg_pairs record);

#endif
