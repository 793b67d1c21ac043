/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A spare worker: this one as it stands, with the script loaded and its caches filled. */
#ifndef PG_LUA_JOB_SUBMIT_LUA_COPY_H
#define PG_LUA_JOB_SUBMIT_LUA_COPY_H

#include "base/pool.h"

/* Carries out PG_JOB_SUBMIT_LUA_COPY. It returns in both processes, with true in the copy. */
bool pg_job_submit_lua_copy(struct pg_pool *pool);

#endif
