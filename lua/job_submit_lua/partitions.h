/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The worker's copies of the partitions, to which a script may keep references between calls. */
#ifndef PG_LUA_JOB_SUBMIT_LUA_PARTITIONS_H
#define PG_LUA_JOB_SUBMIT_LUA_PARTITIONS_H

#include "base/pool.h"

/* Makes the records in a value of PG_JOB_SUBMIT_LUA_PARTITIONS those of the next calls. */
void pg_job_submit_lua_partitions_update(struct pg_pool *scratch, const char *value);

#endif
