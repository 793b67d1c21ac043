/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Jobs as the controller lists them. Call pg_controller_connect first. */
#ifndef PG_SLURM_CLIENT_QUEUE_H
#define PG_SLURM_CLIENT_QUEUE_H

#include <stdint.h>

#include "base/error.h"
#include "base/list.h"
#include "base/units.h"

/* A time that Slurm lacks is 0, and a text NULL. */
struct pg_queued_job {
    uint32_t id;
    const char *label; /* as squeue shows the id: 7, 7_2 or 7_[3-9] */
    uint32_t user_id, restarts;
    const char *name, *admin_comment, *partition;
    const char *state; /* PENDING, RUNNING, COMPLETING, FAILED and so on */
    const char *account, *comment, *qos;
    uint32_t group_id;
    uint32_t tasks_to_say; /* see slurm/job_update.h */
    bool is_batch, may_requeue;
    bool completing;
    bool active;                        /* running or suspended */
    bool pending;                       /* or being requeued, if it is also completing */
    bool held;                          /* pending, and will not start unless somebody steps in */
    bool exit_code_is_cut;              /* by sacct: it may have been 128 more */
    int wait_status;                    /* of its script, once that has ended */
    const char *nodes, *required_nodes; /* hostlists; only those left, while it completes */
    const char *excluded_nodes;         /* as it was given */
    uint32_t array_id, waiting_tasks;   /* the second, of an array's tasks that share this record */
    bool is_component, follows_component; /* of a heterogeneous job; and not its first */
    bool awaits_others;                   /* a dependency, or its array's throttle */
    bool is_configuring;                  /* its nodes are being started */
    const char *end_state; /* even while it completes; PREEMPTED after a grace time */
    const char *first_node;
    const char *allocated;              /* its TRES, such as "cpu=8,node=1,gres/gpu=2" */
    pg_seconds run_time_s;              /* so far, less the time for which it was suspended */
    const char *reason, *reason_detail; /* Slurm's, while it is pending; the second may be NULL */
    uint32_t node_count, cpu_count;
    bool is_suspended;
    pg_unix_time suspended;    /* or resumed, if it is not now */
    uint64_t shape;            /* the same for jobs that fit the same nodes */
    pg_unix_time latest_begin; /* that its deadline allows */
    pg_unix_time submitted, eligible, started, ended;
};
typedef PG_LIST(struct pg_queued_job) pg_queue;

/* Each adds to `queue`. PrivateData=jobs leaves other users' jobs out with no error. */

/* One job, or all parts of an array or a heterogeneous job. An unknown id adds nothing. */
bool pg_queue_load_job(struct pg_pool *pool, uint32_t id, pg_queue *queue, struct pg_error *error);

/* The job that has this SLUID now, if any. Fails before Slurm 25.11. */
bool pg_queue_load_sluid(struct pg_pool *pool, uint64_t sluid, pg_queue *queue,
                         struct pg_error *error);

bool pg_queue_load_user(struct pg_pool *pool, uint32_t user_id, pg_queue *queue,
                        struct pg_error *error);

/* Every job, the lately finished included. Takes a second and 200 MB for 100,000. */
bool pg_queue_load(struct pg_pool *pool, pg_queue *queue, struct pg_error *error);

/* A batch job's script, which only its owner and Slurm's operators get; or NULL. */
const char *pg_queue_load_script(struct pg_pool *pool, uint32_t id, struct pg_error *error);

/* The completing jobs: cheap from Slurm 23.11.5 on, however long the queue. */
bool pg_queue_load_completing(struct pg_pool *pool, pg_queue *queue, struct pg_error *error);

#endif
