/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Two job_submit plugins, built with and without STOP, that time the one listed between them.
 * The start travels in the job's end_time, and the stop appends nanoseconds to $STOPWATCH_FILE.
 */
#include <fcntl.h>
#include <slurm/slurm.h>
#include <slurm/slurm_version.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#ifdef STOP
const char plugin_type[] = "job_submit/stop";
#else
const char plugin_type[] = "job_submit/start";
#endif
const char plugin_name[] = "stopwatch";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

int job_submit(job_desc_msg_t *job, uint32_t caller, char **message);
int job_modify(void);

int job_submit(job_desc_msg_t *job, uint32_t caller, char **message)
{
    (void)caller, (void)message;
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    job->end_time = now.tv_sec * 1000000000 + now.tv_nsec - job->end_time;
#ifdef STOP
    const char *path = getenv("STOPWATCH_FILE");
    int file = path ? open(path, O_WRONLY | O_APPEND | O_CREAT, 0644) : -1;
    dprintf(file, "%ld\n", (long)job->end_time);
    close(file);
    job->end_time = 0;
#endif
    return SLURM_SUCCESS;
}

int job_modify(void)
{
    return SLURM_SUCCESS;
}
