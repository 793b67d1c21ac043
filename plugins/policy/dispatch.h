/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The loaded workers, shared by the threads that call the policy and the one that maintains it.
 * One worker serves one call at a time; a spare takes over when it dies. Nothing here touches a
 * file.
 */
#ifndef PG_POLICY_DISPATCH_H
#define PG_POLICY_DISPATCH_H

#include <pthread.h>
#include <stdatomic.h>

#include "policy/breaker.h"
#include "policy/client.h"
#include "policy/failure_log.h"

struct pg_dispatch_worker {
    struct pg_policy_client client;
    struct pg_dispatch_worker *next;
};

struct pg_policy_status {
    uint64_t hash; /* of the files in force; 0 if there are none */
    time_t loaded_at;
    uint64_t failures;
    bool skipped;           /* calls are being failed untried, for one source or for all */
    const char *error;      /* why the file on disk is not in force, or NULL */
    unsigned private_facts; /* a bit for each of pg_private_facts that a call has read */
};

struct pg_dispatch {
    struct pg_policy policy;
    pg_log_fn *log;
    bool in_daemon; /* see pg_dispatch_init */
    atomic_uint hooks;
    _Atomic pg_millis timeout;

    pthread_mutex_t lock; /* over what follows; never held while a worker is awaited */
    pthread_cond_t worker_ready, maintenance_due;
    bool needs_maintenance;
    struct pg_dispatch_worker *ready;   /* the one to serve next, then the spare */
    struct pg_dispatch_worker *serving; /* in a call */
    struct pg_dispatch_worker *retired; /* killed, and not yet reaped */
    bool serving_is_stale;              /* it has a version that was replaced during its call */
    unsigned waits_in_vain;             /* for a worker, since one was last added */
    struct pg_policy_status status;
    struct pg_failure_log logged;
    struct pg_breaker breakers[PG_HOOK_COUNT];
};

/* In a daemon, runaways trip breakers. */
void pg_dispatch_init(struct pg_dispatch *dispatch, pg_log_fn *log, bool in_daemon);

/* Stops every worker. No call may be under way. */
void pg_dispatch_finish(struct pg_dispatch *dispatch);

/* Retires the workers in favour of one with a new version, or of none. Takes it over. */
void pg_dispatch_replace(struct pg_dispatch *dispatch, struct pg_dispatch_worker *worker,
                         uint64_t hash);

/* Takes over a worker from malloc: as one more for the version in force, or to kill and reap. */
void pg_dispatch_add(struct pg_dispatch *dispatch, struct pg_dispatch_worker *worker);
void pg_dispatch_retire(struct pg_dispatch *dispatch, struct pg_dispatch_worker *worker);

/* The text must last until the next is set. With no version in force, calls fail with it. */
void pg_dispatch_set_error(struct pg_dispatch *dispatch, const char *error);

/* Reaps the dead, and counts the living. */
size_t pg_dispatch_reap(struct pg_dispatch *dispatch);

/* Sleeps until a call has cost a worker, pg_dispatch_wake was called, or the deadline has come. */
void pg_dispatch_sleep(struct pg_dispatch *dispatch, pg_deadline deadline);
void pg_dispatch_wake(struct pg_dispatch *dispatch);

struct pg_policy_status pg_dispatch_status(struct pg_dispatch *dispatch, struct pg_pool *pool);

#endif
