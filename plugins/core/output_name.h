/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The file that --output, --error or --input names, as each release of Slurm reads its patterns. */
#ifndef PG_CORE_OUTPUT_NAME_H
#define PG_CORE_OUTPUT_NAME_H

#include "core/job.h"

/* A text that is not known is NULL. */
struct pg_output_context {
    unsigned slurm_release;   /* such as 2205 */
    const struct pg_job *job; /* before its submission, its id is not known */
    const char *array_task;   /* such as "12_3" */
    const char *user, *host, *node;
    uint32_t restarts;
};

struct pg_output_name {
    const char *path; /* as far as it is known */
    bool is_whole;
    bool folder_is_whole; /* all up to the last "/" is known */
};

/* `pattern` is NULL for the default output. */
struct pg_output_name pg_output_name(struct pg_pool *pool, const struct pg_output_context *context,
                                     const char *pattern);

/* Does that release make the missing folders of an output file? */
bool pg_output_makes_folders(unsigned slurm_release);

#endif
