/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The recorder's thread, which does all of its I/O, and what the hooks share with it. */
#ifndef PG_JOB_SUBMIT_RECORDER_THREAD_H
#define PG_JOB_SUBMIT_RECORDER_THREAD_H

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "job_submit/avoid_client.h"
#include "launch/controller/ledger_keeper.h"
#include "os/log.h"
#include "store/status.h"

struct pg_backlog_item {
    struct pg_backlog_item *next;
    struct pg_journal_entry entry;
    const struct pg_job *job; /* not yet in the entry, since spelling it out takes time */
};

#define PG_BACKLOG_USERS 1021 /* ids that differ by a multiple of this count as one user */

/* The limit of its pool is its bound, of which one user may take half. */
struct pg_backlog {
    struct pg_pool pool;
    struct pg_backlog_item *first, *last;
    uint32_t bytes_of_user[PG_BACKLOG_USERS];
    struct pg_counters dropped; /* of the entries that had no room */
};

struct pg_recorder_settings {
    char data_dir[PATH_MAX + 1]; /* one that was cut is still too long to open */
    uint64_t journal_size;
    struct pg_health health;
    uint64_t policy_failures; /* in this process */
};

struct pg_recorder_shared {
    pg_log_fn *log;
    time_t (*control_since)(void);
    char state_dir[PATH_MAX + 1];
    struct pg_ledger_keeper *keeper;
    struct pg_avoid_client avoid;
    atomic_bool configured, restored, stopping;
    _Atomic time_t restored_for; /* the control_since at the last reading of the status */
    _Atomic uint64_t dropped;    /* in this process */
    /* For other jobs and for pilots: the buckets, then their sum. The writer empties them. */
    _Atomic uint64_t latency[2][PG_LATENCY_BUCKETS + 1];

    pthread_mutex_t lock; /* guards the rest, and is never held over I/O */
    struct pg_backlog backlog;
    struct pg_recorder_settings settings;
    struct pg_backoff backoff;
};

/* The thread's body. It takes a pg_recorder_shared, and returns once that is stopping and all is
 * written. */
void *pg_recorder_thread_run(void *shared);

#endif
