/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the two hooks do, once plugin.c has given them a pool and a configuration. */
#ifndef PG_JOB_SUBMIT_HOOKS_H
#define PG_JOB_SUBMIT_HOOKS_H

#include "core/decide.h"
#include "job_submit/background.h"
#include "slurm/descriptor.h"

struct pg_hook_call {
    struct pg_services services;
    const struct pg_config *config;
    job_desc_msg_t *descriptor;
    void *record; /* job_modify's opaque job */
    uint32_t caller;
    char **message; /* for the client; NULL where Slurm takes none */

    bool is_pilot;
    int result; /* a Slurm error code */
};

/* Both take a pg_hook_call, as pg_pool_try passes it. */
void pg_hook_submit(struct pg_pool *pool, void *context);
void pg_hook_modify(struct pg_pool *pool, void *context);

/* sbatch and srun do so by themselves. Unlike a failure, it lets no job past a guard. */
void pg_hook_ask_to_retry(struct pg_pool *pool, struct pg_hook_call *call, const char *why);

/* Each asks that of the client: while no configuration has been read; if the decision says so. */
bool pg_hook_has_config(struct pg_pool *pool, struct pg_hook_call *call);
bool pg_hook_postpone(struct pg_pool *pool, struct pg_hook_call *call,
                      const struct pg_decision *decision);

/* Tells the client and the log what was decided, and sets the call's result. */
void pg_hook_announce(struct pg_pool *pool, struct pg_hook_call *call,
                      const struct pg_decision *decision);

/*
 * Our own words to the client. Unless they are about a rejection that is final, they may end up in
 * the output of an sbatch that succeeds, and so go through pg_verdict_harmless.
 */
void pg_hook_tell(struct pg_pool *pool, struct pg_hook_call *call, bool is_final,
                  const char *lines);

#endif
