/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads a job's script once, from top to bottom, to learn what it binds into containers. Nothing
 * is run and no file is looked at: scan/check.c compares the result with the file system.
 */
#ifndef PG_CHECKS_SCAN_SCAN_H
#define PG_CHECKS_SCAN_SCAN_H

#include "checks/scan/result.h"
#include "core/job.h"

/* Uses the job's script, which may be NULL, and its work_dir, environment and spank_job_env. */
struct pg_scan pg_scan_job(struct pg_pool *pool, const struct pg_job *job);

/* What only some checks need, and the others do not pay for. */
struct pg_scan_extras {
    const char *variable; /* whose values to list */
    bool containers;
};
struct pg_scan pg_scan_job_with(struct pg_pool *pool, const struct pg_job *job,
                                struct pg_scan_extras extras);

#endif
