/* SPDX-License-Identifier: GPL-2.0-or-later */
/* submitter JOBS NAME VARIABLES SCRIPT_BYTES [ready]: submits jobs in turn, held unless ready. */
#include <errno.h>
#include <slurm/slurm.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"

int main(int count, char **words)
{
    if (count != 5 && count != 6)
        return 2;
    struct pg_pool pool = {0};
    pg_strings environment = {0};
    for (long i = strtol(words[3], NULL, 10); i > 0; i--)
        PG_PUSH(&pool, &environment,
                pg_format(&pool, "%c_VARIABLE_%ld=/some/value", (int)('A' + i % 26), i));

    job_desc_msg_t job;
    slurm_init(NULL);
    slurm_init_job_desc_msg(&job);
    job.name = words[2];
    job.script = pg_format(&pool, "#!/bin/sh\n#%*s\n", (int)strtol(words[4], NULL, 10), "");
    job.environment = (char **)environment.items;
    job.env_size = (uint32_t)environment.count;
    job.work_dir = pg_copy(&pool, "/");
    job.user_id = getuid();
    job.group_id = getgid();
    job.time_limit = 5000;
    if (count == 5)
        job.priority = 0;

    for (long left = strtol(words[1], NULL, 10); left > 0; left--) {
        submit_response_msg_t *response;
        if (slurm_submit_batch_job(&job, &response) != SLURM_SUCCESS) {
            slurm_perror("submitter");
            return 1;
        }
        slurm_free_submit_response_response_msg(response);
    }
    pg_pool_clear(&pool);
    return 0;
}
