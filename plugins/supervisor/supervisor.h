/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps a site's Lua loaded in workers, through edits, mistakes and deaths. */
#ifndef PG_SUPERVISOR_SUPERVISOR_H
#define PG_SUPERVISOR_SUPERVISOR_H

#include <stdatomic.h>

#include "supervisor/dispatch.h"
#include "supervisor/keeper.h"

struct pg_supervisor;

/* What differs between the policy and a job_submit.lua. */
struct pg_supervisor_kind {
    const char *name;      /* in the log, before its path */
    const char *complaint; /* there, before why it does not load */
    const char *fallback;  /* what follows from that if no version is in force */

    /*
     * Starts a worker in `*worker`, which the caller ends whatever happens, and has it load the
     * version. Files that are not sealed are read from the disk, and added.
     */
    struct pg_load_failure (*start)(struct pg_pool *scratch, struct pg_supervisor *supervisor,
                                    struct pg_version *version, struct pg_dispatch_worker **worker);
    /* Reaps it, by force if need be, and frees what it holds. */
    void (*end)(struct pg_dispatch_worker *worker);
    /* See pg_dispatch. */
    struct pg_dispatch_worker *(*copy)(struct pg_dispatch_worker *worker, pg_deadline deadline);
    /* Tells of the first worker of a version, as that is put in force. May be NULL. */
    void (*announce)(struct pg_supervisor *supervisor, struct pg_dispatch_worker *worker);
};

struct pg_supervisor {
    struct pg_keeper keeper; /* first, so that its functions find the rest */
    const struct pg_supervisor_kind *kind;
    struct pg_dispatch dispatch;
    _Atomic pg_millis timeout;
    struct pg_dispatch_worker *candidate; /* of the keeper's draft */

    /* Held to replace workers, and to change these or the files in force. */
    pthread_mutex_t lock;
    struct pg_version *version;
    struct pg_dispatch_worker *replacement; /* while it is starting */
    _Atomic pg_deadline restart_at;         /* 0 unless the last one failed */
};

/* It starts as {0}. One that is lasting has a breaker. */
void pg_supervisor_init(struct pg_supervisor *supervisor, const struct pg_supervisor_kind *kind,
                        const struct pg_keeper_setup *setup);

/* Ends every worker. No call may be under way. */
void pg_supervisor_finish(struct pg_supervisor *supervisor);

/* One round of the keeper. It keeps no pointer. */
void pg_supervisor_load(struct pg_supervisor *supervisor, struct pg_origin origin,
                        pg_millis timeout);

/* Ends dead workers and starts others, from memory. Another thread may call it. */
void pg_supervisor_replace_workers(struct pg_supervisor *supervisor);

#endif
