/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * wave LABEL COUNT: submits held jobs of every kind in turn, far faster than sbatch could.
 * For each it prints its name, KIND-LABEL-NUMBER, and then "accepted" or "rejected".
 */
#include <errno.h>
#include <slurm/slurm.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "core/tag.h"
#include "os/clock.h"

#define LONGEST_WAIT_MS (2 * PG_MINUTE) /* with a controller that does not answer */
#define RETRY_PAUSE_MS 200

static const struct kind {
    const char *name;
    const char *command, *variable, *array;
    unsigned more_variables;
} kinds[] = {
    {.name = "other"},
    {.name = "pilot-named"},
    {.name = "other-forged", .variable = PG_ENV_TAG "=pilotguard:profile=named"},
    {.name = "pilot-script", .command = "start-the-pilot"},
    {.name = "other-large", .more_variables = 300},
    {.name = "pilot-variable", .variable = "IS_PILOT=yes", .more_variables = 300},
    {.name = "pilot-classified"},
    {.name = "pilot-array", .array = "1-3"},
    {.name = "other-array", .array = "1-3"},
    {.name = "pilot-banned"},
};

static job_desc_msg_t describe(struct pg_pool *pool, const struct kind *kind, char *name)
{
    pg_strings variables = {0};
    PG_PUSH(pool, &variables, "PATH=/bin");
    if (kind->variable)
        PG_PUSH(pool, &variables, kind->variable);
    for (unsigned i = 0; i < kind->more_variables; i++)
        PG_PUSH(pool, &variables, pg_format(pool, "VARIABLE_%u=%s", i, name));

    job_desc_msg_t job;
    slurm_init_job_desc_msg(&job);
    job.name = name;
    job.script = pg_format(pool, "#!/bin/sh\n%s\n", kind->command ? kind->command : "true");
    job.array_inx = pg_copy(pool, kind->array);
    job.environment = (char **)variables.items;
    job.env_size = (uint32_t)variables.count;
    job.work_dir = pg_copy(pool, "/");
    job.user_id = getuid();
    job.group_id = getgid();
    job.min_nodes = 1;
    job.priority = 0;
    job.requeue = 1;
    return job;
}

/* NULL if the controller gave neither answer in time. */
static const char *submit(job_desc_msg_t *job)
{
    pg_deadline deadline = pg_deadline_in(LONGEST_WAIT_MS);
    do {
        submit_response_msg_t *response = NULL;
        int result = slurm_submit_batch_job(job, &response);
        int number = errno;
        slurm_free_submit_response_response_msg(response);
        if (result == SLURM_SUCCESS)
            return "accepted";
        if (number == ESLURM_ACCESS_DENIED)
            return "rejected";
        fprintf(stderr, "%s: %s\n", job->name, slurm_strerror(number));
    } while (pg_deadline_pause(deadline, RETRY_PAUSE_MS));
    return NULL;
}

int main(int argc, char **argv)
{
    uint64_t count;
    if (argc != 3 || !pg_parse_number(argv[2], UINT32_MAX, &count)) {
        fputs("Usage: wave LABEL COUNT\n", stderr);
        return 2;
    }
    slurm_init(NULL);
    setlinebuf(stdout);
    const char *answer = "";
    for (unsigned i = 0; answer && i < count; i++) {
        struct pg_pool pool = {0};
        const struct kind *kind = &kinds[i % PG_COUNT(kinds)];
        char *name = pg_format(&pool, "%s-%s-%u", kind->name, argv[1], i);
        job_desc_msg_t job = describe(&pool, kind, name);
        answer = submit(&job);
        if (answer)
            printf("%s %s\n", name, answer);
        pg_pool_clear(&pool);
    }
    return !answer;
}
