/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A thread that runs pilotguard-queue from the first pilot on, shows it the table of sources, and
 * takes in what it finds. A plugin cannot send requests to its own daemon, and that program can.
 */
#ifndef PG_JOB_SUBMIT_QUEUE_CLIENT_H
#define PG_JOB_SUBMIT_QUEUE_CLIENT_H

#include "job_submit/recorder_thread.h"

/* From a hook: this user has pilots. Under the shared lock. */
void pg_queue_client_watch(struct pg_recorder_shared *shared, uint32_t user_id);

/* The thread's body. It takes a pg_recorder_shared, and returns once that is stopping. */
void *pg_queue_client_run(void *shared);

#endif
