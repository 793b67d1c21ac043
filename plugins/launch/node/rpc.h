/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A node's requests to slurmctld, and what comes back. */
#ifndef PG_LAUNCH_NODE_RPC_H
#define PG_LAUNCH_NODE_RPC_H

#include <time.h>

#include "core/tag.h"

/* What Slurm says of a job. All is 0 for one that it does not know. */
struct pg_job_info {
    bool exists;
    pg_pairs fields; /* as pg_job_encode writes them */
    const char *admin_comment;
    const char *array_task; /* such as "12_3", or NULL */
    uint32_t owner, restarts;
    uint32_t het_job_id;   /* that of its first component, or 0 */
    uint32_t tasks_to_say; /* see slurm/job_update.h */
    bool is_batch, is_pending, is_suspended, has_ended;
    bool was_killed;     /* cancelled, preempted, out of time, or its node failed */
    bool is_preempted;   /* it may still be in its grace time */
    bool is_queued;      /* unless it has ended, and its processes with it */
    time_t suspend_time; /* of the last suspension or resumption */
    time_t end_time;     /* 0 without a time limit */
    time_t submit_time;
    time_t read_at;      /* by the controller's clock, as all these are */
    time_t clock_lead_s; /* of that clock over the node's */

    struct pg_tag tag; /* identify.c reads it. Its profile is NULL if there is none. */
};

struct pg_rpc {
    enum {
        PG_RPC_LOAD,
        PG_RPC_UPDATE,
        PG_RPC_TRIAL, /* a trial submission, which names no job */
        PG_RPC_LOAD_NODE,
    } kind;
    uint32_t job_id, tasks_to_say;
    const char *admin_comment;
    pg_strings report; /* KEY=value: the hooks see it in spank_job_env, and Slurm ignores it */
    const char *node;
};

enum pg_rpc_status {
    PG_RPC_SILENT, /* the request may not have arrived */
    PG_RPC_DONE,
    PG_RPC_NOT_YET, /* Slurm refuses updates until slurmdbd knows the job */
    PG_RPC_JOB_ENDED,
    PG_RPC_REFUSED, /* by Slurm or by a plugin, which may be ours: see answer_code.h */
};

struct pg_rpc_reply {
    enum pg_rpc_status status;
    uint32_t code;
    const char *error;
    bool has_lua_plugin; /* slurmctld has, and it may be what refused this update */
    bool node_is_draining;
    struct pg_job_info info;
};

#endif
