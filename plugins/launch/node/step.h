/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The step that slurmstepd is launching. */
#ifndef PG_LAUNCH_NODE_STEP_H
#define PG_LAUNCH_NODE_STEP_H

#include <sys/types.h>

#include "core/job.h"

struct pg_step {
    struct pg_job job; /* as far as it can be told without an RPC */
    pg_ids groups;
    uint32_t id, node_count;
    bool is_batch;
    bool on_first_node;
    bool has_pilot_option;
    bool is_placed;          /* the task is in the cgroups where it will stay */
    const char *script_path; /* of a batch step */
    const char *later_setup; /* likewise: see spank/later_setup.h */
    const char *array_task;  /* such as "12_3", or NULL */
    const char *cluster, *node;

    const char *config_path;
    uid_t slurm_user;
};

#endif
