/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All that a node tells the controller of one verdict, and what that does to the tag. */
#ifndef PG_LAUNCH_REPORT_H
#define PG_LAUNCH_REPORT_H

#include "core/reason.h"
#include "core/tag.h"
#include "launch/protocol.h"

/* How a site's own job_submit.lua lets the reports pass. */
#define PG_OTHER_PLUGIN_REMEDY                                                                     \
    "Begin slurm_job_modify(job_desc, job_rec, part_list, modify_uid) with the two lines "         \
    "`local comment = job_desc.admin_comment or \"\"` and "                                        \
    "`if modify_uid == 0 and comment:find(\"pilotguard\") then return slurm.SUCCESS end`."

struct pg_report {
    struct pg_launch_message message;
    struct pg_tag tag; /* with the verdict in it */
    pg_findings findings;
    const char *submission; /* the tag's or PG_ENV_SUBMISSION, or NULL */
    const char *array_task; /* such as "12_3", or NULL */
    bool controller_silent; /* that caused the refusal, so it is no failure of the source */
    bool lingers; /* it was taken before, and the slot is kept while the answer is AGAIN */
    const char *config_digest; /* NULL while an edit of the node's files is fresh */
    time_t config_read_at;
    uint32_t exit_code, run_time_s; /* of a script that failed; else 0 */
    bool node_drains;               /* known only for a bad end */

    /* Apart from the tag, in which an earlier controller would take it for a capture. */
    uint64_t credential_until;
    uint32_t idle_s; /* of a pilot that its node wants to end */

    /* Slurm reuses ids. These tell the job from a later one, when the report is sent. */
    uint32_t restarts;
    time_t submitted_by;
    bool is_by_node_clock; /* that time is the launch's, since the job could not be read */

    /* AdminComment as the node last read it, and when that was by the controller's clock. */
    const char *comment;
    time_t comment_read_at;
    uint32_t tasks_to_say; /* here too, since an earlier plugin may change the update */
};

/* As pairs, which the outbox stores. Decoding fails if they hold no report. */
pg_pairs pg_report_encode(struct pg_pool *pool, const struct pg_report *report);
bool pg_report_decode(struct pg_pool *pool, pg_pairs pairs, struct pg_report *report);

/* Those pairs as they travel: a list of KEY=value in a request's spank_job_env. */
pg_strings pg_report_to_list(struct pg_pool *pool, const struct pg_report *report);
bool pg_report_from_list(struct pg_pool *pool, pg_strings list, struct pg_report *report);

/*
 * The key of a job for pg_launch_message. A batch job has its submission's id. Any other job is
 * never requeued, so its id and its submit time will do.
 */
uint64_t pg_report_job_key(struct pg_pool *pool, const struct pg_report *report);

/* The reason of a report about a started pilot's end; NULL for any other report. */
const char *pg_report_end_reason(const struct pg_report *report);

/* For PG_AT_IDLE. The controller's profile, which may be NULL, has the last word on an end. */
struct pg_launch_heard pg_report_hear_idleness(const struct pg_report *report,
                                               const struct pg_profile *profile);

/*
 * The report's comment with its verdict in the tag. That keeps any start mark that the comment had,
 * and gets one if `started_on` names the node of another launch.
 */
const char *pg_report_comment(struct pg_pool *pool, const struct pg_report *report,
                              const char *started_on);

#endif
