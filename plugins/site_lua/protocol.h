/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What is said to pilotguard-job-submit-lua, the worker that runs a site's job_submit.lua.
 *
 * Each order gets messages back until one has PG_SITE_DONE or PG_SITE_FAULT. Any message may carry
 * log lines and files, and one that has PG_SITE_ASK waits for an answer. The keys here start with
 * '@', which tells them from the members of a request. lua/site/wrapper.lua spells some of them.
 */
#ifndef PG_SITE_LUA_PROTOCOL_H
#define PG_SITE_LUA_PROTOCOL_H

#include <signal.h>

#define PG_SITE_WORKER "pilotguard-job-submit-lua"
#define PG_SITE_VERSION 1

/* Tells the worker that its time is up, so that it says where the script stands. */
#define PG_SITE_TIME_IS_UP SIGUSR2

/* Every order. */
#define PG_SITE_ORDER "@order"
#define PG_SITE_LOG_LEVEL "@log_level" /* Slurm's; lines above it are not sent */

/* The first order. It is answered with a pg_site_layout. */
#define PG_SITE_START "start"
#define PG_SITE_PROTOCOL "@protocol"
#define PG_SITE_RELEASE "@release"
#define PG_SITE_LIBRARY "@library"
#define PG_SITE_PLUGIN_DIR "@plugin_dir"
#define PG_SITE_CLUSTER "@cluster"
#define PG_SITE_OFFLINE "@offline" /* present if there is no controller */

/* The second. A file that it brings is used in place of the one on the disk. */
#define PG_SITE_LOAD "load"
#define PG_SITE_SCRIPT "@script"
#define PG_SITE_MEMORY "@memory"
#define PG_SITE_MODULE "@module" /* a file of the last version, which a call may have required */
#define PG_SITE_MODULE_TEXT "@module_text" /* follows it, as PG_SITE_FILE_TEXT would */

/* A file is these three, in this order. Its text is NULL if it is no Lua source. */
#define PG_SITE_FILE "@file"
#define PG_SITE_FINGERPRINT "@fingerprint"
#define PG_SITE_FILE_TEXT "@file_text"

/* These two carry a request, and are answered with the members that changed. */
#define PG_SITE_SUBMIT "submit"
#define PG_SITE_MODIFY "modify"
#define PG_SITE_CALLER "@caller"
#define PG_SITE_OWNER "@owner"           /* the uid of the job */
#define PG_SITE_USER_NAME "@user_name"   /* if the client sent its identity */
#define PG_SITE_PARTITIONS "@partitions" /* absent if they are as before */
#define PG_SITE_ACCESS "@access"         /* an enum pg_site_access for each partition */
#define PG_SITE_RESULT "@result"         /* a Slurm error code */
#define PG_SITE_MESSAGE "@message"
#define PG_SITE_RAISED "@raised" /* present if the script ended in a Lua error */

/* Orders of the command alone. lua/site/offline.lua and lua/site/lint.h describe them. */
#define PG_SITE_CASES "cases"
#define PG_SITE_TEST "test"
#define PG_SITE_LINT "lint"
#define PG_SITE_CASES_FILE "@cases"
#define PG_SITE_CASE "@case"
#define PG_SITE_MISTAKE "@mistake"
#define PG_SITE_REMEDY "@remedy"

/* From the worker. */
#define PG_SITE_DONE "@done"
#define PG_SITE_LOG "@log"     /* a digit for the level, then the line */
#define PG_SITE_FAULT "@fault" /* one of pg_site_fault_names */
#define PG_SITE_TEXT "@text"
#define PG_SITE_PLACE "@place" /* FILE:LINE */
#define PG_SITE_ASK "@ask"

/*
 * A field of one job, or of all. The answer has a pair for each job that has the field: its id, and
 * a value that starts with a PG_SITE_TYPE. A table is followed by "[N" and a value for each item.
 */
#define PG_SITE_ASK_JOBS "jobs"
#define PG_SITE_FIELD "@field"
#define PG_SITE_JOB "@job"         /* absent for all; "" for the job of slurm_job_modify */
#define PG_SITE_PARTIAL "@partial" /* in place of an answer that cannot be given whole */
#define PG_SITE_TYPE_NUMBER 'n'
#define PG_SITE_TYPE_TEXT 's'
#define PG_SITE_TYPE_BOOLEAN 'b'
#define PG_SITE_TYPE_TABLE 't'

#define PG_SITE_ASK_RESERVATIONS "reservations"
#define PG_SITE_RECORDS "@records"

/* These have members of slurmdb.h's records for keys, and PG_SITE_RESULT in their answers. */
#define PG_SITE_ASK_USER "user"
#define PG_SITE_ASK_ASSOCIATION "association"
#define PG_SITE_ASK_QOS "qos"

enum pg_site_fault {
    PG_SITE_NO_FAULT,
    PG_SITE_TIMEOUT,
    PG_SITE_OUT_OF_MEMORY,
    PG_SITE_EXIT,
    PG_SITE_CRASH,
    PG_SITE_BROKEN,      /* the script does not load */
    PG_SITE_UNSUPPORTED, /* this Slurm's plugin cannot be contained */
    PG_SITE_ABSENT,      /* there was no worker to take the order */
    PG_SITE_FAULT_COUNT,
};
extern const char *const pg_site_fault_names[PG_SITE_FAULT_COUNT];

/* Slurm's log levels, which its public headers lack. */
enum pg_site_level {
    PG_SITE_LEVEL_ERROR = 2,
    PG_SITE_LEVEL_INFO,
    PG_SITE_LEVEL_VERBOSE,
    PG_SITE_LEVEL_DEBUG,
    PG_SITE_LEVEL_DEBUG2,
    PG_SITE_LEVEL_DEBUG3,
};

#endif
