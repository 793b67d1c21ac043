/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the controller remembers of its pilots: their launches, the journal, the counters and
 * back-off. A standby controller writes none of it.
 *
 * The calls that take a pool are for the hooks. They are safe from any thread, do no I/O and never
 * wait for the disk: what does not fit in the queue is dropped and counted.
 */
#ifndef PG_JOB_SUBMIT_RECORDER_H
#define PG_JOB_SUBMIT_RECORDER_H

#include "core/decide.h"
#include "launch/report.h"
#include "os/log.h"
#include "store/status.h"

struct pg_recorder;

struct pg_recorder_setup {
    pg_log_fn *log;
    const char *state_dir;         /* the folder that all controllers share */
    time_t (*control_since)(void); /* pg_daemon_control_since, or a test's */
    const char *slurm_conf;        /* its path */
};

/* Starts the threads that write. Keeps no pointer to the paths. NULL on failure. */
struct pg_recorder *pg_recorder_create(const struct pg_recorder_setup *setup);

/* For the process's exit: writes what is queued, and frees nothing. False if the disk hangs. */
bool pg_recorder_finish(struct pg_recorder *recorder);
/* Writes what is queued. If the disk hangs, it leaves the thread behind and returns. */
void pg_recorder_destroy(struct pg_recorder *recorder);

/*
 * Passes on the configuration and its health, from one thread: before the first submission, and
 * then often. The first call waits briefly for what the last controller saved. Keeps no pointer.
 */
void pg_recorder_configure(struct pg_recorder *recorder, const struct pg_config *config,
                           const struct pg_health *health, uint64_t policy_failures);

/* Applies MaxPilots, a pause and back-off to a pilot's decision, which may so become a rejection.
 */
void pg_recorder_steer(struct pg_recorder *recorder, struct pg_pool *pool,
                       const struct pg_request *request, bool can_wait,
                       struct pg_decision *decision);

/* For a pg_request. The numbers count up from a random one. */
uint64_t pg_recorder_next_submission(struct pg_recorder *recorder);

/* Records a pilot's submission, accepted or not. */
void pg_recorder_submission(struct pg_recorder *recorder, struct pg_pool *pool,
                            const struct pg_request *request, const struct pg_decision *decision);

/* Records an update of a pilot. The job's job_id and user_id must be set, and the request's tag. */
void pg_recorder_update(struct pg_recorder *recorder, const struct pg_request *request,
                        const struct pg_decision *decision);

/* Answers a report, which must have come from root or SlurmUser, and journals it if it is new. */
struct pg_launch_heard pg_recorder_report(struct pg_recorder *recorder, struct pg_pool *pool,
                                          const struct pg_config *config,
                                          const struct pg_report *report, time_t now);

/* Counts one call of the submit hook. */
void pg_recorder_latency(struct pg_recorder *recorder, bool pilot, int64_t nanoseconds);

/* As of the last pg_recorder_configure. */
struct pg_health pg_recorder_health(struct pg_recorder *recorder);

#endif
