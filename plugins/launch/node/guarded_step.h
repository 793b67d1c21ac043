/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A pilot's step while its first task on the node judges it. */
#ifndef PG_LAUNCH_NODE_GUARDED_STEP_H
#define PG_LAUNCH_NODE_GUARDED_STEP_H

#include "launch/node/io.h"
#include "launch/node/result.h"
#include "launch/node/step.h"

/* The worker of the checks, and what it has said so far: see worker_protocol.h. */
struct pg_checks {
    bool is_running, has_hello;
    pg_deadline deadline;   /* of all the checks */
    bool controller_silent; /* the worker asked about another job, and slurmctld did not say */
    struct pg_error error;  /* why the worker is gone, if it is */

    pg_millis timeout; /* LaunchTimeout */
    bool file_is_absent, seems_pilot, may_need_state;
    enum pg_mode expected_mode;

    enum pg_mode mode;
    bool doubt_allows, requeue_allowed;
    pg_millis min_run_time, idle_after, max_idle;
    pg_strings only_warns;

    pg_findings findings;
    pg_strings notices;
    pg_pairs variables;
    const char *config_digest;
    uint64_t credential_until;
    uint64_t lock;
    const char *lock_name;
    bool lock_is_counted;
};

struct pg_guarded_step {
    struct pg_pool *pool;
    struct pg_io *io;
    const struct pg_step *step;
    time_t began_at;
    struct pg_checks checks;

    enum {
        PG_ROLE_LAUNCH,   /* the pilot itself: every check, and the controller's leave to start */
        PG_ROLE_STEP,     /* of a pilot that has started */
        PG_ROLE_FOLLOWER, /* srun alone, on a node other than the one that makes its launch */
    } role;
    bool has_info;           /* slurmctld has answered, if only that it has no such job */
    struct pg_job_info info; /* as last read */
    struct pg_tag tag;       /* as it was before this step */
    bool tag_is_copy;        /* from the environment, and not from AdminComment */
    pg_pairs carried;        /* of its profile */
    bool node_is_checked;    /* the pilot has passed its checks on this node before */

    struct pg_report report;
    bool is_unanswered;
    bool is_off; /* the controller says so */
    bool job_has_ended;
    bool report_is_owed;
    bool report_is_stored; /* in the outbox */
};

/* When a single request that starts now must be over: after a quarter of LaunchTimeout. */
static inline pg_deadline pg_guarded_rpc_deadline(const struct pg_guarded_step *guarded)
{
    return pg_io_deadline_in(guarded->io, guarded->checks.timeout / 4);
}

#endif
