/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The loaded workers, shared by the hooks that call them and the threads that maintain them. One
 * worker serves one call at a time; a spare takes over when it dies. Nothing here touches a file.
 */
#ifndef PG_SUPERVISOR_DISPATCH_H
#define PG_SUPERVISOR_DISPATCH_H

#include <pthread.h>

#include "os/worker.h"
#include "store/status.h"
#include "supervisor/breaker.h"

/* The start of a block from malloc, whose rest is its owner's. */
struct pg_dispatch_worker {
    struct pg_worker *process;
    bool is_stopgap; /* it lacks something of a loaded one, which should soon take its place */
    struct pg_dispatch_worker *next;
};

struct pg_dispatch {
    /*
     * Makes a spare of a worker as it stands, so that nothing need be loaded again; or gives NULL.
     * Without this function, spares come through pg_dispatch_add.
     */
    struct pg_dispatch_worker *(*copy)(struct pg_dispatch_worker *worker, pg_deadline deadline);
    bool has_breaker;

    pthread_mutex_t lock; /* over what follows; never held while a worker is awaited */
    pthread_cond_t worker_ready, maintenance_due;
    bool needs_maintenance, error_may_pass;
    bool needs_load;                    /* the workers are unsound, though they live */
    struct pg_dispatch_worker *ready;   /* the one to serve next, then the spare */
    struct pg_dispatch_worker *serving; /* in a call */
    struct pg_dispatch_worker *retired; /* and not yet ended */
    bool serving_is_stale;              /* it was replaced during its call */
    pg_deadline stopgap_serves_at, copy_due_at;
    struct pg_lua_health health; /* but for `broken` and `skipped` */
    char *error;                 /* why the files on disk are not in force, or NULL */
    struct pg_breaker breaker;
};

enum pg_turn_outcome {
    PG_TURN_ANSWERED,
    PG_TURN_TIMED_OUT,
    PG_TURN_SPOILED, /* the call cost its worker otherwise, and the spare may be about to go too */
    PG_TURN_MISSED,  /* only from `ask`: the worker had died before the call */
    /* The rest are no fault of this call's. */
    PG_TURN_SKIPPED,  /* its source keeps running away */
    PG_TURN_UNLOADED, /* no version is in force, for the reason in `error` */
    /* These three should be made again. */
    PG_TURN_CROWDED_OUT, /* other calls left it no time, or too little */
    PG_TURN_HELD_UP,     /* it timed out, but its worker hardly ran */
    PG_TURN_POSTPONED,   /* no worker can be had for now */
};

/* One call. */
struct pg_turn {
    /* Talks to `worker` until `deadline`. */
    enum pg_turn_outcome (*ask)(struct pg_pool *pool, struct pg_turn *turn);
    uint64_t source;
    pg_millis timeout;
    /* Of that, by earlier calls for the same job. This call's are added. */
    pg_millis spent, waited;

    struct pg_dispatch_worker *worker;
    pg_deadline deadline;
    const char *excuse; /* for the last three outcomes; it follows the name of what was called */
    bool has_tripped;   /* the source is skipped from now on */
};

void pg_dispatch_init(struct pg_dispatch *dispatch);

/* It must have no worker left. */
void pg_dispatch_finish(struct pg_dispatch *dispatch);

/* For any thread. It returns within the timeout, and may run out of memory in `pool`. */
enum pg_turn_outcome pg_dispatch_take_turn(struct pg_pool *pool, struct pg_dispatch *dispatch,
                                           struct pg_turn *turn);

/* A call that only waited for its turn is none. */
void pg_dispatch_count_failure(struct pg_dispatch *dispatch);

/* Each takes over the worker: in place of all others, and it may be NULL; as one more; to end. */
void pg_dispatch_replace(struct pg_dispatch *dispatch, struct pg_dispatch_worker *worker,
                         uint64_t hash);
void pg_dispatch_add(struct pg_dispatch *dispatch, struct pg_dispatch_worker *worker);
void pg_dispatch_retire(struct pg_dispatch *dispatch, struct pg_dispatch_worker *worker);

/* Keeps a copy of the text, which may be NULL. If it may pass by itself, calls are postponed. */
void pg_dispatch_set_error(struct pg_dispatch *dispatch, const char *error, bool may_pass);

/* Hands over the list of workers that have died or been retired. */
struct pg_dispatch_worker *pg_dispatch_take_retired(struct pg_dispatch *dispatch);

/* Counts the workers, and tells if they should give way to a newly loaded one. */
size_t pg_dispatch_count(struct pg_dispatch *dispatch, bool *needs_load);

/* Sleeps until a worker has been retired or replaced, or the deadline has come. */
void pg_dispatch_sleep(struct pg_dispatch *dispatch, pg_deadline deadline);

struct pg_lua_health pg_dispatch_health(struct pg_dispatch *dispatch);

/* A copy of `error`. */
const char *pg_dispatch_error(struct pg_dispatch *dispatch, struct pg_pool *pool);

#endif
