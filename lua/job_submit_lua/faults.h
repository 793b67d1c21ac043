/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What ends the worker in the middle of an order, and how it says where the script then stood. */
#ifndef PG_LUA_JOB_SUBMIT_LUA_FAULTS_H
#define PG_LUA_JOB_SUBMIT_LUA_FAULTS_H

#include "base/pool.h"
#include "job_submit_lua/protocol.h"

/* From now on, a crash, an exit or the end of its time is reported. */
void pg_job_submit_lua_faults_catch(void);

/* So is a resident size that is this much above the present one. */
void pg_job_submit_lua_faults_limit_memory(size_t bytes);

/* In a copy of the worker: sets again what a new process does not inherit. */
void pg_job_submit_lua_faults_renew(void);

/* Between orders none of them is the script's doing. */
void pg_job_submit_lua_faults_set_busy(bool busy);

/* Reports a fault, and ends this process and the children of the order in hand. */
_Noreturn void pg_job_submit_lua_faults_report(enum pg_job_submit_lua_fault fault,
                                               const char *format, ...) PG_PRINTF(2);

#endif
