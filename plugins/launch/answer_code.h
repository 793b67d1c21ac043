/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The controller's answer to a node's report, as the error code of a hook: Slurm 22.05 carries
 * nothing else back. The codes are far from Slurm's own, and travel between releases.
 */
#ifndef PG_LAUNCH_ANSWER_CODE_H
#define PG_LAUNCH_ANSWER_CODE_H

#include "launch/protocol.h"

int pg_answer_code(struct pg_launch_reply reply);
/* PG_ANSWER_NONE if the code is not one of those. */
struct pg_launch_reply pg_answer_of_code(int code);

#endif
