/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What Slurm's plugin expects to find in slurmctld. The worker exports these, in front of
 * libslurmfull's own: lua/job_submit_lua/exports.list names them.
 */
#ifndef PG_LUA_JOB_SUBMIT_LUA_SYMBOLS_H
#define PG_LUA_JOB_SUBMIT_LUA_SYMBOLS_H

#include <time.h>

#include "base/list.h"

extern void *job_list, *part_list, *resv_list;
extern time_t last_job_update, last_resv_update;

/* What Slurm gets, and keeps, as the path of its script. It comes from Slurm's allocator. */
void pg_job_submit_lua_symbols_set_script(char *path);

/* From now on, log lines name this script where they would name that one. */
void pg_job_submit_lua_symbols_rename_script(const char *path);

/* Has Slurm logged a Lua error since the last call? */
bool pg_job_submit_lua_symbols_take_lua_error(void);

/* The last line that was logged as an error, or "". */
const char *pg_job_submit_lua_symbols_last_error(void);

/*
 * Slurm looks for a field by comparing its name with each that it knows. So asking for this one
 * shows them all, and the function returns those that it was compared with since the last call.
 */
#define PG_JOB_SUBMIT_LUA_NO_SUCH_FIELD "\1"
pg_strings pg_job_submit_lua_symbols_take_fields(void);

/* Was assoc_qos the last field that Slurm found that way? */
bool pg_job_submit_lua_symbols_is_reading_qos_list(void);

#endif
