/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Carries out the node's end of launch/protocol.h. */
#ifndef PG_LAUNCH_NODE_ADMIT_H
#define PG_LAUNCH_NODE_ADMIT_H

#include "launch/node/guarded_step.h"

/*
 * Turns the findings of a launch's checks into its final verdict, in guarded->report. Returns
 * false if another step has started the job meanwhile, so that this one is no launch after all.
 */
bool pg_admit_launch(struct pg_guarded_step *guarded);

/* Notes a step that passed its checks on this node, or reports one that did not. */
void pg_admit_step(struct pg_guarded_step *guarded);

#endif
