/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The recorder's thread, which does all of its I/O, and what the hooks share with it. */
#ifndef PG_JOB_SUBMIT_RECORDER_THREAD_H
#define PG_JOB_SUBMIT_RECORDER_THREAD_H

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>

#include "launch/controller/ledger_keeper.h"
#include "os/log.h"
#include "os/throttle.h"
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
    char slurm_conf[PATH_MAX + 1];
    _Atomic uint64_t next_submission;
    atomic_bool configured, restored, stopping, backlog_is_complete;
    _Atomic time_t restored_for;    /* the control_since at the last reading of the status */
    _Atomic uint64_t dropped;       /* in this process */
    struct pg_histogram latency[2]; /* of other jobs, and of pilots */

    pthread_mutex_t lock; /* guards the rest, and is never held over I/O */
    struct pg_backlog backlog;
    struct pg_recorder_settings settings;
    struct {
        size_t count;
        uint32_t items[1024]; /* any further user is named at their next pilot */
    } watched;                /* who have pilots, for the queue worker */
    struct pg_backoff backoff;
};

/* These two are for a verdict or a departure. All that can run out of memory is in the first. */
struct pg_backoff_pilot pg_recorder_pilot_of(struct pg_pool *pool,
                                             const struct pg_recorder_shared *shared,
                                             const struct pg_journal_entry *entry);
/* Has the table of sources learn from it, unless `profile` is NULL, and journals it. */
void pg_recorder_learn(struct pg_recorder_shared *shared, const struct pg_profile *profile,
                       struct pg_journal_entry *entry, const struct pg_backoff_pilot *pilot);

/* The thread's body. It takes a pg_recorder_shared, and returns once its backlog is complete and
 * written. */
void *pg_recorder_thread_run(void *shared);

#endif
