/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the node plugin and pilotguard-launch say to each other. The plugin has Slurm's RPCs and
 * the worker has everything else, so they take turns:
 *
 *   plugin: config, slurm_user          worker: timeout
 *   plugin: the launch                  worker: the terms, any `log` or `is_queued`, the verdict
 */
#ifndef PG_SPANK_WORKERS_PROTOCOL_H
#define PG_SPANK_WORKERS_PROTOCOL_H

#define PG_LAUNCH_PROGRAM "pilotguard-launch"

/* The opening. With `remember`, the worker only saves the last good files, and ends. */
#define PG_SAY_CONFIG "config"
#define PG_SAY_SLURM_USER "slurm_user"
#define PG_SAY_REMEMBER "remember"
#define PG_SAY_TIMEOUT "timeout"

/* The launch: a job as pg_job_encode writes it, its record's end time, and these. */
#define PG_SAY_TAG "tag"
#define PG_SAY_TAG_IS_COPY "tag_is_copy" /* it came from the job's environment */
#define PG_SAY_IS_STEP "is_step"
#define PG_SAY_GROUP "group"
#define PG_SAY_SCRIPT_PATH "script_path"
#define PG_SAY_CLUSTER "cluster"
#define PG_SAY_NODE "node"
#define PG_SAY_RESTART_COUNT "restart_count"
#define PG_SAY_TIME_LEFT "time_left"

#define PG_SAY_LOG "log"

/* The terms, sent as soon as they are known, so that they hold even if the worker then hangs. */
#define PG_SAY_MODE "mode"
#define PG_SAY_DOUBT_ALLOWS "doubt_allows"
#define PG_SAY_REQUEUE_ALLOWED "requeue_allowed"
#define PG_SAY_MIN_RUN_TIME "min_run_time"

/* The verdict: findings, and these. */
#define PG_SAY_VERDICT "verdict"
#define PG_SAY_NOTICE "notice"
#define PG_SAY_SET "set." /* + a variable's name */

#endif
