/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Every key and fixed value in the messages between pilotguard-policy and its callers. */
#ifndef PG_POLICY_WIRE_KEYS_H
#define PG_POLICY_WIRE_KEYS_H

#define PG_POLICY_PROGRAM "pilotguard-policy"

/* In every request: when the worker is to stop the policy, as a pg_deadline. */
#define PG_WIRE_DEADLINE "deadline"

/* The request to load. */
#define PG_WIRE_PATH "path"
#define PG_WIRE_MEMORY "memory" /* bytes */
#define PG_WIRE_PURPOSE "purpose"
#define PG_PURPOSE_SERVE "serve"
#define PG_PURPOSE_LINT "lint"
#define PG_PURPOSE_CASES "cases" /* the file holds test cases */

/* While it loads, the worker asks for each file by name, and gets its text or an error. */
#define PG_WIRE_FILE "file"
#define PG_WIRE_FILE_TEXT "text"
#define PG_WIRE_FILE_ERROR "error"

/* The request to call a hook. It also has facts about the job, and at launch the findings. */
#define PG_WIRE_HOOK "hook"
#define PG_WIRE_NOW "now"
#define PG_WIRE_NODE "node"
/* These are also the names of the fields of `job` in Lua, which look themselves up by name. */
#define PG_WIRE_PROFILE "profile" /* in an answer, the choice of pilot_classify */
#define PG_WIRE_USER_NAME "user_name"
#define PG_WIRE_JOB_ID "job_id"
#define PG_WIRE_END_TIME "end_time"
#define PG_WIRE_CAPTURE_PREFIX "captures."
#define PG_WIRE_CLAIM_PREFIX "claims."

/* During a call, the worker asks for a fact: a field, PG_EDIT_ENV and a variable, or a list. */
#define PG_WIRE_WANT "want"
#define PG_WIRE_ARGV "argv"
#define PG_WIRE_ENVIRONMENT "environment"
#define PG_WIRE_SPANK_JOB_ENV "spank_job_env"

/* Every answer. */
#define PG_WIRE_VERDICT "verdict"
#define PG_WIRE_ACCEPT "accept"
#define PG_WIRE_REFUSE "refuse"
#define PG_WIRE_ERROR "error"
#define PG_WIRE_TEXT "text" /* of the refusal or the error */
#define PG_WIRE_LOG "log"   /* the digit of an enum pg_log_level, then the line */
#define PG_WIRE_TRACE "trace"
#define PG_WIRE_ENDS "ends" /* the worker exits, because the policy passed this limit */
#define PG_WIRE_ENDS_TIME "time"
#define PG_WIRE_ENDS_MEMORY "memory"

/* The answer to a call. */
#define PG_WIRE_CODE "code" /* a Slurm error code */
#define PG_WIRE_EDIT_PREFIX "edit."
#define PG_WIRE_NOTICE "notice"
#define PG_WIRE_TOKEN "token"
#define PG_WIRE_BIND "bind"
#define PG_WIRE_ADDRESS "address"
#define PG_WIRE_WAIVE "waive" /* an index into the findings */

/* The answer to a load. */
#define PG_WIRE_DEFINES "defines" /* a hook's name */
#define PG_WIRE_LINT "lint"       /* a mistake's kind; the next three follow each */
#define PG_WIRE_LINT_SEVERITY "lint.severity"
#define PG_WIRE_LINT_MESSAGE "lint.message"
#define PG_WIRE_LINT_REMEDY "lint.remedy"
#define PG_WIRE_LINT_PROFILE "lint.profile" /* one that the policy names; the next two follow */
#define PG_WIRE_LINT_PROFILE_PLACE "lint.profile.place"
#define PG_WIRE_LINT_PROFILE_USE "lint.profile.use" /* "compared" or "returned" */
/* A test case's name. Its values follow, each under its path in the case's Lua table. */
#define PG_WIRE_CASE "case"
#define PG_WIRE_CASE_PLACE "place"
#define PG_WIRE_CASE_FINDING "finding" /* comes before the values of each finding */

#endif
