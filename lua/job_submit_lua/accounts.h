/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Slurm's look-ups of users, associations and QOS, which the worker passes on to the controller. */
#ifndef PG_LUA_JOB_SUBMIT_LUA_ACCOUNTS_H
#define PG_LUA_JOB_SUBMIT_LUA_ACCOUNTS_H

/* How often the controller was asked. */
unsigned pg_job_submit_lua_accounts_lookups(void);

#endif
