/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the node plugin and pilotguard-launch say to each other. The plugin has Slurm's RPCs and
 * the worker has everything else, so they take turns:
 *
 *   plugin: the opening                 worker: the hello
 *   plugin: the launch                  worker: the terms, any `log` or `is_queued`, the verdict
 */
#ifndef PG_LAUNCH_NODE_WORKER_PROTOCOL_H
#define PG_LAUNCH_NODE_WORKER_PROTOCOL_H

#define PG_LAUNCH_PROGRAM "pilotguard-launch"

/* The opening. With `remember`, the worker only saves the last good files, and ends. */
#define PG_SAY_CONFIG "config"
#define PG_SAY_SLURM_USER "slurm_user"
#define PG_SAY_REMEMBER "remember"
#define PG_SAY_IS_PLACED "is_placed" /* the worker was born in the task's final cgroups */
/* With `guess` it has a job, its groups and `is_alone`, and the hello may say `no_pilot`. */
#define PG_SAY_GUESS "guess"
#define PG_SAY_IS_ALONE "is_alone"
/* Reading the job would cost slurmctld little: see pg_identify_may_ask. */
#define PG_SAY_MAY_READ_JOB "may_read_job"

/* The hello. */
#define PG_SAY_TIMEOUT "timeout"
#define PG_SAY_FILE_IS_ABSENT "file_is_absent" /* so the job's own LaunchTimeout counts */
#define PG_SAY_NO_PILOT "no_pilot"
/* There was nothing to guess, or a profile matches; and that may refuse an unknown state. */
#define PG_SAY_SEEMS_PILOT "seems_pilot"
#define PG_SAY_MAY_NEED_STATE "may_need_state"
#define PG_SAY_EXPECTED_MODE "expected_mode" /* that profile's, or else the file's */

/* The launch: a job as pg_job_encode writes it, and these. */
#define PG_SAY_END_TIME "end_time" /* 0 without a time limit */
#define PG_SAY_TAG "tag"
#define PG_SAY_TAG_IS_COPY "tag_is_copy"   /* it came from the job's environment */
#define PG_SAY_USER_CARRIES "user_carries" /* its user could have altered the carried profile */
#define PG_SAY_IS_STEP "is_step"
#define PG_SAY_IS_ADMITTED "is_admitted"
#define PG_SAY_NODE_IS_CHECKED "node_is_checked"
#define PG_SAY_CLAIM_OWNER "claim_owner"
#define PG_SAY_START_KEY "start_key"
#define PG_SAY_GROUP "group"
#define PG_SAY_SCRIPT_PATH "script_path"
#define PG_SAY_LATER_SETUP "later_setup"
#define PG_SAY_CLUSTER "cluster"
#define PG_SAY_NODE "node"
#define PG_SAY_RESTART_COUNT "restart_count"
#define PG_SAY_ARRAY_TASK "array_task"
#define PG_SAY_MAY_LACK_WORK_DIR "may_lack_work_dir"
#define PG_SAY_ONLY_OUTPUT "only_output" /* Slurm started no task, and the output may be why */
#define PG_SAY_TIME_LEFT "time_left"

#define PG_SAY_LOG "log"
/* A job's id, with its submission and owner if known. An enum pg_queued answers under this key. */
#define PG_SAY_IS_QUEUED "is_queued"
#define PG_SAY_SUBMISSION "submission"
#define PG_SAY_OWNER "owner"

/* The terms, sent as soon as they are known, so that they hold even if the worker then hangs. */
#define PG_SAY_MODE "mode"
#define PG_SAY_DOUBT_ALLOWS "doubt_allows"
#define PG_SAY_REQUEUE_ALLOWED "requeue_allowed"
#define PG_SAY_MIN_RUN_TIME "min_run_time"
#define PG_SAY_IDLE_AFTER "idle_after"
#define PG_SAY_MAX_IDLE "max_idle"
#define PG_SAY_ONLY_WARNS "only_warns" /* once for each such reason */

/* The verdict: findings, and these. */
#define PG_SAY_VERDICT "verdict"
#define PG_SAY_NOTICE "notice"
#define PG_SAY_CONFIG_DIGEST "config_digest"
#define PG_SAY_CREDENTIAL_UNTIL "credential_until"
#define PG_SAY_SET "set." /* + a variable's name */
/* For the controller to decide, with its name and whether it is counted. */
#define PG_SAY_LOCK "lock"
#define PG_SAY_LOCK_NAME "lock_name"
#define PG_SAY_LOCK_IS_COUNTED "lock_is_counted"

#endif
