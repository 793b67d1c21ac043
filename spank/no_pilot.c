/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/no_pilot.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "launch/node/identify.h"
#include "slurm/node_rpc.h"
#include "spank/step.h"

void pg_no_pilot_tell(struct pg_pool *pool, spank_t spank)
{
    struct pg_step step = pg_step_glance(spank);
    if (step.id != 0 || step.node_count < 2 || pg_identify_trigger(&step) != PG_TRIGGER_GUESS)
        return;
    struct pg_job_info info =
        pg_node_rpc(pool, &(struct pg_rpc){PG_RPC_LOAD, .job_id = step.job.job_id}).info;
    if (info.exists && !pg_tag_read(pool, info.admin_comment, &info.tag))
        setenv(PG_ENV_NO_PILOT, pg_format(pool, "%u", step.job.job_id), true);
}
