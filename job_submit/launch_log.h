/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The record of launches in a running controller. Hooks use it in memory. One thread loads it when
 * the controller takes control and appends each new entry at once; another syncs the file, so that
 * no entry waits behind that.
 */
#ifndef PG_JOB_SUBMIT_LAUNCH_LOG_H
#define PG_JOB_SUBMIT_LAUNCH_LOG_H

#include "core/launch_protocol.h"
#include "os/clock.h"
#include "os/log.h"

struct pg_launch_log;

/* Keeps the pointers. `control_since` is pg_daemon_control_since, or a test's. NULL on failure. */
struct pg_launch_log *pg_launch_log_create(const char *folder, time_t (*control_since)(void),
                                           pg_log_fn *log);
/* Saves what is new. False if the disk hangs: the threads are then left behind, with `folder`. */
bool pg_launch_log_stop(struct pg_launch_log *launches);
/* Only for one that has stopped. */
void pg_launch_log_destroy(struct pg_launch_log *launches);

/* The control_since for which the file has been loaded; 0 if it has not. */
time_t pg_launch_log_loaded_for(const struct pg_launch_log *launches);

/* pg_launch_hear, from any thread and with no I/O. */
struct pg_launch_heard pg_launch_log_hear(struct pg_launch_log *launches,
                                          const struct pg_launch_message *message,
                                          enum pg_mode mode, time_t now);

/* Returns once all that has been heard so far is in the file, or at the deadline. */
void pg_launch_log_await_saved(struct pg_launch_log *launches, pg_deadline deadline);

#endif
