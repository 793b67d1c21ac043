/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/launch_request.h"

#include <inttypes.h>

#include "base/text.h"
#include "launch/node/worker_protocol.h"
#include "slurm/daemon.h"

/* Where Slurm puts a task that cannot enter its working folder. */
#define SLURM_FALLBACK_FOLDER "/tmp"

/* A claim is its own to take again: a batch job's for one launch, another's for all its steps. */
static const char *claim_owner(const struct pg_guarded_step *guarded)
{
    const struct pg_launch_message *message = &guarded->report.message;
    return pg_format(guarded->pool, "%016" PRIx64,
                     message->is_shared ? message->job : message->launch);
}

pg_pairs pg_launch_request(const struct pg_guarded_step *guarded)
{
    struct pg_pool *pool = guarded->pool;
    const struct pg_step *step = guarded->step;
    struct pg_job job = step->job;
    pg_job_decode(pool, guarded->record, &job);

    pg_pairs launch = {0};
    pg_job_encode(pool, &launch, &job);
    pg_pairs_add(pool, &launch, PG_JOB_END_TIME, pg_pairs_get(guarded->record, PG_JOB_END_TIME));
    pg_pairs_add(pool, &launch, PG_SAY_TAG, pg_tag_format(pool, &guarded->tag));
    pg_pairs_add(pool, &launch, PG_SAY_SCRIPT_PATH, step->script_path);
    pg_pairs_add(pool, &launch, PG_SAY_CLUSTER, pg_daemon_cluster());
    pg_pairs_add(pool, &launch, PG_SAY_NODE, step->node);
    pg_pairs_add(pool, &launch, PG_SAY_CLAIM_OWNER, claim_owner(guarded));
    if (step->is_batch)
        pg_pairs_add(pool, &launch, PG_SAY_START_KEY,
                     pg_format(pool, "%016" PRIx64, guarded->report.message.job));
    pg_pairs_add_number(pool, &launch, PG_SAY_TAG_IS_COPY, guarded->tag_is_copy);
    pg_pairs_add_number(pool, &launch, PG_SAY_IS_STEP, guarded->role != PG_ROLE_LAUNCH);
    pg_pairs_add_number(pool, &launch, PG_SAY_IS_ADMITTED, guarded->role == PG_ROLE_STEP);
    pg_pairs_add_number(pool, &launch, PG_SAY_NODE_IS_CHECKED, guarded->node_is_checked);
    pg_pairs_add_number(pool, &launch, PG_SAY_RESTART_COUNT, guarded->report.restarts);
    pg_pairs_add(pool, &launch, PG_SAY_ARRAY_TASK, step->array_task);
    pg_pairs_add_number(pool, &launch, PG_SAY_MAY_LACK_WORK_DIR,
                        step->is_batch && pg_equal(step->job.work_dir, SLURM_FALLBACK_FOLDER));
    PG_EACH (group, step->groups)
        pg_pairs_add_number(pool, &launch, PG_SAY_GROUP, *group);
    return launch;
}
