/* SPDX-License-Identifier: GPL-2.0-or-later */
/* In slurmstepd, once a pilot's launch has ended: sends what the controller is still owed. */
#ifndef PG_LAUNCH_NODE_FINISH_H
#define PG_LAUNCH_NODE_FINISH_H

#include "launch/node/io.h"
#include "launch/node/result.h"

/*
 * With `wait`, it returns only once the controller has answered. Slurm hears of the job's end after
 * that, so the tag is written while it still can be, and no requeue overtakes the start mark. The
 * job loses nothing by it, since its end cannot be recorded by a silent controller either.
 */
void pg_finish_launch(struct pg_io *io, const struct pg_step_result *result,
                      const struct pg_task_end *end, bool wait);

#endif
