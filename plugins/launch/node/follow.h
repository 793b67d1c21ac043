/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A step that launches a pilot of srun or salloc alone, on its other nodes. The state and the lock
 * are the first node's to check, and its refusal must stop them too.
 */
#ifndef PG_LAUNCH_NODE_FOLLOW_H
#define PG_LAUNCH_NODE_FOLLOW_H

#include "launch/node/guarded_step.h"

/* Waits for that node's verdict, and adds a refusal to the findings. */
void pg_follow_leader(struct pg_guarded_step *guarded);

/* On the first node, if the controller is off and so writes no tag: lets the others go. */
void pg_follow_release(struct pg_guarded_step *guarded);

#endif
