/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the controller remembers of its pilots: the journal, the counters and back-off.
 *
 * The calls that take a pool are for the hooks. They are safe from any thread, do no I/O and never
 * wait for the disk: what does not fit in the queue is dropped and counted.
 */
#ifndef PG_JOB_SUBMIT_RECORDER_H
#define PG_JOB_SUBMIT_RECORDER_H

#include "core/decide.h"
#include "core/node_report.h"
#include "os/log.h"

struct pg_recorder;
struct pg_policy_status;

/* Starts the thread that writes. NULL on failure. */
struct pg_recorder *pg_recorder_create(pg_log_fn *log);

/* Writes what is queued. If the disk hangs, it leaves the thread behind and returns. */
void pg_recorder_destroy(struct pg_recorder *recorder);

/*
 * Passes on the configuration and its health, from one thread: before the first submission, and
 * then often. The first call waits briefly for what the last controller saved. Keeps no pointer,
 * and `policy` may be NULL.
 */
void pg_recorder_configure(struct pg_recorder *recorder, const struct pg_config *config,
                           bool config_broken, const struct pg_policy_status *policy);

/* Adds a later begin time and a notice to a pilot's decision, if its source keeps failing. */
void pg_recorder_delay(struct pg_recorder *recorder, struct pg_pool *pool,
                       const struct pg_request *request, struct pg_decision *decision);

/* Records a pilot's submission, accepted or not. Returns its id, for PG_ENV_SUBMISSION. */
const char *pg_recorder_submission(struct pg_recorder *recorder, struct pg_pool *pool,
                                   const struct pg_request *request,
                                   const struct pg_decision *decision);

/* Records an update of a pilot. The job's job_id and user_id must be set. */
void pg_recorder_update(struct pg_recorder *recorder, struct pg_pool *pool,
                        const struct pg_request *request, const struct pg_decision *decision);

struct pg_node_verdict {
    uint32_t job_id, user_id;
    struct pg_tag tag;
    struct pg_node_report note;
};

/* Records a verdict, which must have come from root or SlurmUser. */
void pg_recorder_verdict(struct pg_recorder *recorder, struct pg_pool *pool,
                         const struct pg_config *config, const struct pg_node_verdict *verdict,
                         time_t now);

/* Counts one call of the submit hook. */
void pg_recorder_latency(struct pg_recorder *recorder, bool pilot, int64_t nanoseconds);

#endif
