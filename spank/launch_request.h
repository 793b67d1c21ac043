/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A step, as the launch worker is told of it. */
#ifndef PG_SPANK_LAUNCH_REQUEST_H
#define PG_SPANK_LAUNCH_REQUEST_H

#include "spank/guarded_step.h"

pg_pairs pg_launch_request(const struct pg_guarded_step *guarded);

#endif
