/* SPDX-License-Identifier: GPL-2.0-or-later */
/* job_submit/gauge: tells a job named "gauge" how many bytes of slurmctld's heap are in use. */
#include <malloc.h>
#include <stdio.h>
#include <string.h>

#include "slurm/compat.h"

const char plugin_name[] = "gauge";
const char plugin_type[] = "job_submit/gauge";
const uint32_t plugin_version = SLURM_VERSION_NUMBER;

int job_submit(job_desc_msg_t *job, uint32_t caller, char **message);
int job_modify(void);

int job_submit(job_desc_msg_t *job, uint32_t caller, char **message)
{
    (void)caller;
    if (!job->name || strcmp(job->name, "gauge") != 0)
        return SLURM_SUCCESS;
    struct mallinfo2 heap = mallinfo2();
    char text[sizeof "heap=18446744073709551615"];
    snprintf(text, sizeof text, "heap=%zu", heap.uordblks + heap.hblkhd);
    *message = slurm_xstrdup(text);
    return SLURM_ERROR;
}

int job_modify(void)
{
    return SLURM_SUCCESS;
}
