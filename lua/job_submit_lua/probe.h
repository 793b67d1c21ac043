/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Measures and tests all that the worker relies on in Slurm's plugin, before any site's script. */
#ifndef PG_LUA_JOB_SUBMIT_LUA_PROBE_H
#define PG_LUA_JOB_SUBMIT_LUA_PROBE_H

#include "base/error.h"
#include "base/list.h"

/* Sets the binding's layout, and adds it to `reply`. A wrong guess may crash the worker. */
bool pg_job_submit_lua_probe(struct pg_pool *pool, pg_pairs *reply, struct pg_error *error);

#endif
