/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Telling a network fault, which silences many nodes at once, from nodes that come and go. */
#ifndef PG_CLI_DOCTOR_NETWORK_H
#define PG_CLI_DOCTOR_NETWORK_H

#include "cli/doctor/case.h"

#define PG_NETWORK_SUSPECT "network-suspect"

/*
 * Sets the analysis's `dead` and `may_have_left`, and adds to its memory when each node fell
 * silent. Nodes did so together if that was within `window`.
 */
void pg_network_count_dead(struct pg_analysis *analysis, const struct pg_memory *memory,
                           pg_seconds window);

#endif
