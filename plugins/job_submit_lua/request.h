/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's job descriptor in a message, with every text, number and list that this release has. */
#ifndef PG_JOB_SUBMIT_LUA_REQUEST_H
#define PG_JOB_SUBMIT_LUA_REQUEST_H

#include <slurm/slurm.h>

#include "base/list.h"

/* Slurm's allocator, which the worker finds only once it has loaded Slurm's library. */
struct pg_job_submit_lua_allocator {
    char *(*copy)(const char *string);
    void (*free)(void **memory);
    void *(*resize)(void **memory, size_t count, size_t size, bool clear, bool may_fail,
                    const char *file, int line, const char *function);
};

/*
 * Adds the members in which `request` differs from `base`, by name. A list is its name with the
 * number of its items, and then each item under the key "". The pairs point into `request`.
 */
void pg_job_submit_lua_request_encode(struct pg_pool *pool, pg_pairs *message,
                                      const job_desc_msg_t *base, const job_desc_msg_t *request);

/* Points the members of `view` at those of a message. False if one is unknown or malformed. */
bool pg_job_submit_lua_request_decode(struct pg_pool *pool, pg_pairs message, job_desc_msg_t *view);

/* Makes `request` equal to `view`, with copies of what differs. */
void pg_job_submit_lua_request_assign(const struct pg_job_submit_lua_allocator *allocator,
                                      job_desc_msg_t *request, const job_desc_msg_t *view);

#endif
