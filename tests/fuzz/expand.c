/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Any lines as a step's carried profile, its job's name and its environment, as root fills them in:
 * each program to run is one that the profile spells out, and each finding is one printable line.
 */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "checks/expand.h"
#include "core/carried_profile.h"

static bool names_program(struct pg_pool *pool, const struct pg_profile *profile, const char *path)
{
    PG_EACH (line, profile->check) {
        const char *first = pg_split(pool, *line, ' ').items[0];
        /* A doubled brace stands for one. */
        if (pg_equal(first, path) || strstr(first, "}}"))
            return true;
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    char *rest = pg_copy_bytes(&pool, (const char *)data, size);
    pg_strings unusable = {0};
    struct pg_profile profile = pg_carried_profile_read(
        &pool, "carried", pg_tag_read_fields(&pool, strsep(&rest, "\n")), &unusable);
    struct pg_job job = pg_job_unset();
    job.name = strsep(&rest, "\n");
    job.environment = pg_split(&pool, rest, '\n');
    job.work_dir = pg_env_get(job.environment, "PWD");

    struct pg_launch launch = {pg_config_default(&pool), &profile, &job, .node = "c1",
                               .is_step = true};
    struct pg_launch_result outcome = {0};
    pg_launch_expand(&pool, &launch, &(struct pg_tag){0}, &outcome);
    PG_EACH (path, launch.site_programs)
        if (**path != '/' || !names_program(&pool, &profile, *path))
            abort();
    PG_EACH (finding, outcome.findings)
        if (!pg_equal(pg_printable(&pool, finding->message), finding->message))
            abort();
    pg_pool_clear(&pool);
    return 0;
}
