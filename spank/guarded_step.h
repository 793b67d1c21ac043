/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A pilot's step while its first task on the node judges it. */
#ifndef PG_SPANK_GUARDED_STEP_H
#define PG_SPANK_GUARDED_STEP_H

#include "spank/launch_client.h"
#include "spank/outbox_client.h"
#include "spank/shared_result.h"

struct pg_guarded_step {
    struct pg_pool *pool;
    const struct pg_step *step;
    struct pg_shared_result *shared;
    time_t began_at;
    struct pg_launch_client client;
    struct pg_rpc rpc;
    struct pg_outbox_client outbox;

    enum {
        PG_ROLE_LAUNCH,   /* the pilot itself: every check, and the controller's leave to start */
        PG_ROLE_STEP,     /* of a pilot that has started */
        PG_ROLE_FOLLOWER, /* srun alone, on a node other than the one that makes its launch */
    } role;
    pg_pairs record; /* the job's, as last read */
    bool has_record;
    struct pg_tag tag; /* as it was before this step */
    bool tag_is_copy;
    bool node_is_checked; /* the pilot has passed its checks on this node before */

    pg_pairs verdict; /* the worker's, or empty */
    struct pg_report report;
    bool is_off; /* the controller says so */
    bool job_has_ended;
    bool report_is_owed;
    bool report_is_stored; /* in the outbox */
};

#endif
