/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the fields and constants that a site's script names, and that this Slurm lacks. */
#ifndef PG_LUA_JOB_SUBMIT_LUA_LINT_H
#define PG_LUA_JOB_SUBMIT_LUA_LINT_H

#include "base/list.h"

/*
 * `names` has "text.PATH" for each file, and each name that Slurm has under its kind: "request",
 * "writable", "job", "partition", "reservation" or "slurm". Adds a PG_JOB_SUBMIT_LUA_MISTAKE and a
 * PG_JOB_SUBMIT_LUA_REMEDY to `reply` for each that it finds.
 */
void pg_job_submit_lua_lint(struct pg_pool *pool, pg_pairs names, pg_pairs *reply);

#endif
