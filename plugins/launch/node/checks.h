/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The plugin's side of the exchange with pilotguard-launch, which worker_protocol.h lays out. */
#ifndef PG_LAUNCH_NODE_CHECKS_H
#define PG_LAUNCH_NODE_CHECKS_H

#include "launch/node/guarded_step.h"

/*
 * Starts the worker, and waits a second at most for it to read the configuration. With `guess`,
 * returns false if no profile could match the step. Any failure shows when the worker is consulted.
 */
bool pg_checks_open(struct pg_guarded_step *guarded, bool guess);
/* Waits for the rest of the configuration's time, and then takes up a carried LaunchTimeout. */
void pg_checks_await_config(struct pg_guarded_step *guarded);
/* Sends the launch, and serves the worker until it gives its verdict. False if it gives none. */
bool pg_checks_consult(struct pg_guarded_step *guarded, bool only_output);

/* For slurmd's start: has the last good files saved, so that they are there before any launch. */
void pg_checks_remember(struct pg_io *io, const struct pg_step *settings);

#endif
