/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One pilotguard-policy process, seen from outside: given a policy to load, and then calls. */
#ifndef PG_POLICY_CLIENT_H
#define PG_POLICY_CLIENT_H

#include "os/log.h"
#include "os/worker.h"
#include "policy/protocol.h"
#include "store/fileset.h"

/* Starts as {0}. One thread uses it at a time. */
struct pg_policy_client {
    struct pg_worker worker;
    clockid_t processor_clock; /* the worker's */
    unsigned hooks;            /* a bit for each enum pg_hook that the policy defines */
    struct pg_facts_read facts_read[PG_HOOK_COUNT];
};

struct pg_load {
    const char *purpose; /* a PG_PURPOSE_ value */
    const char *path;
    struct pg_fileset *fileset; /* the worker reads no file itself */
    uint64_t memory;
    pg_millis timeout; /* PolicyTimeout; loading may take a second if that is longer */
    pg_log_fn *log;    /* for what the policy logs; or NULL */
};

/*
 * Starts the worker and has it run the file. `reply` is all that it said, also after a failure.
 * error->number is 0 only if the fault is in the files' text. The caller stops the worker.
 */
bool pg_policy_client_load(struct pg_pool *pool, struct pg_policy_client *client,
                           const struct pg_load *load, pg_pairs *reply, struct pg_error *error);

#define PG_POLICY_TRIES 3 /* of a call that is held up */

struct pg_policy_client_result {
    struct pg_policy_answer answer;
    pg_strings traceback;
    bool timed_out;
    bool was_held_up;       /* it timed out, yet hardly ran: another try may well be answered */
    bool worker_was_dead;   /* since before the call, which another may take */
    unsigned private_facts; /* a bit for each of pg_private_facts that it asked for */
};

/* Kills a worker that is of no more use. */
void pg_policy_client_call(struct pg_pool *pool, struct pg_policy_client *client,
                           const struct pg_policy_call *call, pg_deadline deadline, pg_log_fn *log,
                           struct pg_policy_client_result *result);

#endif
