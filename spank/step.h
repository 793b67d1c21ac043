/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The step that slurmstepd is launching, as SPANK shows it. */
#ifndef PG_SPANK_STEP_H
#define PG_SPANK_STEP_H

#include <slurm/spank.h>
#include <sys/types.h>

#include "core/job.h"

struct pg_step {
    struct pg_job job; /* as far as it can be told without an RPC */
    pg_ids groups;
    bool is_batch;
    bool on_first_node;
    bool is_first; /* of its job's steps */
    uint32_t node_count;
    bool is_placed;          /* the task is in the cgroups where it will stay */
    const char *script_path; /* of a batch step */
    const char *array_task;  /* such as "12_3", or NULL */
    const char *node;

    const char *config_path;
    uid_t slurm_user;
};

bool pg_step_is_batch(spank_t spank);
/* The step's environment, in place. */
pg_strings pg_step_environment(spank_t spank);

/* `arguments` are those of the plugin's line in plugstack.conf. Outside a step, only they count. */
struct pg_step pg_step_read(struct pg_pool *pool, spank_t spank, pg_strings arguments);

/* Could the step be a pilot's? */
enum pg_trigger {
    PG_TRIGGER_NO,
    PG_TRIGGER_YES,
    PG_TRIGGER_GUESS, /* srun outside a batch job, whose environment slurmctld never had */
};

/* Looks at the environment alone. */
enum pg_trigger pg_step_trigger(spank_t spank);

#endif
