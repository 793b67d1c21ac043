/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The ledger in a running controller. Hooks use it in memory. One thread loads it when
 * the controller takes control and appends each new entry at once; another syncs the file, so that
 * no entry waits behind that.
 */
#ifndef PG_LAUNCH_CONTROLLER_LEDGER_KEEPER_H
#define PG_LAUNCH_CONTROLLER_LEDGER_KEEPER_H

#include "launch/protocol.h"
#include "os/clock.h"
#include "os/log.h"

struct pg_ledger_keeper;

/* Keeps the pointers. `control_since` is pg_daemon_control_since, or a test's. NULL on failure. */
struct pg_ledger_keeper *pg_ledger_keeper_create(const char *folder, time_t (*control_since)(void),
                                                 pg_log_fn *log);
/* Saves what is new. False if the disk hangs: the threads are then left behind, with `folder`. */
bool pg_ledger_keeper_stop(struct pg_ledger_keeper *keeper);
/* Only for one that has stopped. */
void pg_ledger_keeper_destroy(struct pg_ledger_keeper *keeper);

/* The control_since for which the file has been loaded; 0 if it has not. */
time_t pg_ledger_keeper_loaded_for(const struct pg_ledger_keeper *keeper);
/* Grows during a load, which tells a slow disk from one that hangs. */
size_t pg_ledger_keeper_lines_read(const struct pg_ledger_keeper *keeper);

/* pg_launch_hear, from any thread and with no I/O. */
struct pg_launch_heard pg_ledger_keeper_hear(struct pg_ledger_keeper *keeper,
                                             const struct pg_launch_message *message,
                                             enum pg_mode mode, time_t now);

/* Returns once all that has been heard so far is in the file, or at the deadline. */
void pg_ledger_keeper_await_saved(struct pg_ledger_keeper *keeper, pg_deadline deadline);

#endif
