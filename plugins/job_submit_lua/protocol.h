/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What is said to pilotguard-job-submit-lua, the worker that runs a site's job_submit.lua.
 *
 * Each order gets messages back until one has PG_JOB_SUBMIT_LUA_DONE or PG_JOB_SUBMIT_LUA_FAULT.
 * Any message may carry log lines and files, and one that has PG_JOB_SUBMIT_LUA_ASK waits for an
 * answer. The keys here start with
 * '@', which tells them from the members of a request. lua/job_submit_lua/wrapper.lua spells some
 * of them.
 */
#ifndef PG_JOB_SUBMIT_LUA_PROTOCOL_H
#define PG_JOB_SUBMIT_LUA_PROTOCOL_H

#include <signal.h>

#define PG_JOB_SUBMIT_LUA_WORKER "pilotguard-job-submit-lua"

/* Tells the worker that its time is up, so that it says where the script stands. */
#define PG_JOB_SUBMIT_LUA_TIME_IS_UP SIGUSR2

/* Every order. */
#define PG_JOB_SUBMIT_LUA_ORDER "@order"
#define PG_JOB_SUBMIT_LUA_LOG_LEVEL "@log_level" /* Slurm's; lines above it are not sent */

/* The first order. It is answered with a pg_job_submit_lua_layout. */
#define PG_JOB_SUBMIT_LUA_START "start"
#define PG_JOB_SUBMIT_LUA_RELEASE "@release" /* of Slurm */
#define PG_JOB_SUBMIT_LUA_LIBRARY "@library"
#define PG_JOB_SUBMIT_LUA_PLUGIN_DIR "@plugin_dir"
#define PG_JOB_SUBMIT_LUA_CLUSTER "@cluster"
#define PG_JOB_SUBMIT_LUA_OFFLINE "@offline" /* present if there is no controller */

/* The second. A file that it brings is used in place of the one on the disk. */
#define PG_JOB_SUBMIT_LUA_LOAD "load"
#define PG_JOB_SUBMIT_LUA_SCRIPT "@script"
#define PG_JOB_SUBMIT_LUA_MEMORY "@memory"
#define PG_JOB_SUBMIT_LUA_MODULE                                                                   \
    "@module" /* a file of the last version, which a call may have required */
#define PG_JOB_SUBMIT_LUA_MODULE_TEXT                                                              \
    "@module_text" /* follows it, as PG_JOB_SUBMIT_LUA_FILE_TEXT would */

/* A file is these three, in this order. Its text is NULL if it is no Lua source. */
#define PG_JOB_SUBMIT_LUA_FILE "@file"
#define PG_JOB_SUBMIT_LUA_FINGERPRINT "@fingerprint"
#define PG_JOB_SUBMIT_LUA_FILE_TEXT "@file_text"

/* These two carry a request, and are answered with the members that changed. */
#define PG_JOB_SUBMIT_LUA_SUBMIT "submit"
#define PG_JOB_SUBMIT_LUA_MODIFY "modify"
#define PG_JOB_SUBMIT_LUA_CALLER "@caller"
#define PG_JOB_SUBMIT_LUA_OWNER "@owner"           /* the uid of the job */
#define PG_JOB_SUBMIT_LUA_USER_NAME "@user_name"   /* if the client sent its identity */
#define PG_JOB_SUBMIT_LUA_PARTITIONS "@partitions" /* absent if they are as before */
#define PG_JOB_SUBMIT_LUA_ACCESS                                                                   \
    "@access" /* an enum pg_job_submit_lua_access for each partition                               \
               */
/* slurmctld's last_job_update and last_resv_update. */
#define PG_JOB_SUBMIT_LUA_JOBS_STAMP "@jobs_stamp"
#define PG_JOB_SUBMIT_LUA_RESERVATIONS_STAMP "@reservations_stamp"
#define PG_JOB_SUBMIT_LUA_RESULT "@result" /* a Slurm error code */
#define PG_JOB_SUBMIT_LUA_MESSAGE "@message"
#define PG_JOB_SUBMIT_LUA_RAISED "@raised" /* present if the script ended in a Lua error */

/* Makes a spare worker. It is answered with a pg_job_submit_lua_copy_note. */
#define PG_JOB_SUBMIT_LUA_COPY "copy"

/* Orders of the command alone. lua/job_submit_lua/offline.lua and lua/job_submit_lua/lint.h
 * describe them. */
#define PG_JOB_SUBMIT_LUA_CASES "cases"
#define PG_JOB_SUBMIT_LUA_TEST "test"
#define PG_JOB_SUBMIT_LUA_LINT "lint"
#define PG_JOB_SUBMIT_LUA_CASES_FILE "@cases"
#define PG_JOB_SUBMIT_LUA_CASE "@case"
#define PG_JOB_SUBMIT_LUA_MISTAKE "@mistake"
#define PG_JOB_SUBMIT_LUA_REMEDY "@remedy"

/* From the worker. */
#define PG_JOB_SUBMIT_LUA_DONE "@done"
#define PG_JOB_SUBMIT_LUA_LOG "@log"     /* a digit for the level, then the line */
#define PG_JOB_SUBMIT_LUA_FAULT "@fault" /* one of pg_job_submit_lua_fault_names */
#define PG_JOB_SUBMIT_LUA_TEXT "@text"
#define PG_JOB_SUBMIT_LUA_PLACE "@place" /* FILE:LINE */
#define PG_JOB_SUBMIT_LUA_ASK "@ask"

/*
 * A field of one job, or of all. The answer has a pair for each job that has the field: its id, and
 * a value that starts with a PG_JOB_SUBMIT_LUA_TYPE. A table is followed by "[N" and a value for
 * each item.
 */
#define PG_JOB_SUBMIT_LUA_ASK_JOBS "jobs"
#define PG_JOB_SUBMIT_LUA_FIELD "@field"
#define PG_JOB_SUBMIT_LUA_JOB "@job" /* absent for all; "" for the job of slurm_job_modify */
#define PG_JOB_SUBMIT_LUA_PARTIAL                                                                  \
    "@partial" /* in place of an answer that cannot be given whole                                 \
                */
#define PG_JOB_SUBMIT_LUA_TYPE_NUMBER 'n'
#define PG_JOB_SUBMIT_LUA_TYPE_TEXT 's'
#define PG_JOB_SUBMIT_LUA_TYPE_BOOLEAN 'b'
#define PG_JOB_SUBMIT_LUA_TYPE_TABLE 't'

#define PG_JOB_SUBMIT_LUA_ASK_RESERVATIONS "reservations"
#define PG_JOB_SUBMIT_LUA_RECORDS "@records"

/* These have members of slurmdb.h's records for keys, and PG_JOB_SUBMIT_LUA_RESULT in their
 * answers. */
#define PG_JOB_SUBMIT_LUA_ASK_USER "user"
#define PG_JOB_SUBMIT_LUA_ASK_ASSOCIATION "association"
#define PG_JOB_SUBMIT_LUA_ASK_QOS "qos"

enum pg_job_submit_lua_fault {
    PG_JOB_SUBMIT_LUA_NO_FAULT,
    PG_JOB_SUBMIT_LUA_TIMEOUT,
    PG_JOB_SUBMIT_LUA_OUT_OF_MEMORY,
    PG_JOB_SUBMIT_LUA_EXIT,
    PG_JOB_SUBMIT_LUA_CRASH,
    PG_JOB_SUBMIT_LUA_BROKEN,      /* the script does not load */
    PG_JOB_SUBMIT_LUA_UNSUPPORTED, /* this Slurm's plugin cannot be contained */
    PG_JOB_SUBMIT_LUA_ABSENT,      /* there was no worker to take the order */
    PG_JOB_SUBMIT_LUA_ERROR,       /* only counted: the worker answers as Slurm would */
    PG_JOB_SUBMIT_LUA_FAULT_COUNT,
};
extern const char *const pg_job_submit_lua_fault_names[PG_JOB_SUBMIT_LUA_FAULT_COUNT];

/* Slurm's log levels, which its public headers lack. */
enum pg_job_submit_lua_level {
    PG_JOB_SUBMIT_LUA_LEVEL_ERROR = 2,
    PG_JOB_SUBMIT_LUA_LEVEL_INFO,
    PG_JOB_SUBMIT_LUA_LEVEL_VERBOSE,
    PG_JOB_SUBMIT_LUA_LEVEL_DEBUG,
    PG_JOB_SUBMIT_LUA_LEVEL_DEBUG2,
    PG_JOB_SUBMIT_LUA_LEVEL_DEBUG3,
};

#endif
