/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Putting off a submission whose source keeps failing, and saying so in its tag. */
#ifndef PG_CORE_DELAY_H
#define PG_CORE_DELAY_H

#include "core/backoff.h"
#include "core/decide.h"

/* Moves the begin time, unless the job's own is later. In observe mode, the edit is withheld. */
void pg_delay_for_backoff(struct pg_pool *pool, const struct pg_request *request,
                          const struct pg_wait *wait, struct pg_decision *decision);

#endif
