/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any text as pilotguard.conf: faults are printable lines, and a good file can decide a job. */
#include <stdlib.h>

#include "base/text.h"
#include "core/decide.h"

static const char *text;

static const char *read_text(struct pg_reader *reader, struct pg_pool *pool, const char *path,
                             struct pg_error *error)
{
    (void)reader;
    if (pg_ends_with(path, ".conf"))
        return text;
    pg_fail(pool, error, "cannot read %s", path);
    return NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    pg_strings errors = {0};
    text = pg_copy_bytes(&pool, (const char *)data, size);
    struct pg_config *config =
        pg_config_parse(&pool, &(struct pg_reader){.read = read_text}, "/p.conf", &errors);
    PG_EACH (error, errors)
        if (!pg_equal(pg_printable(&pool, *error), *error))
            abort();

    struct pg_job job = pg_job_unset();
    job.name = job.account = "pilot-A-1";
    job.partition = "a,b";
    job.script = text;
    PG_PUSH(&pool, &job.environment, "A=b");
    if (!errors.count)
        pg_decide_submit(&pool, &(struct pg_request){.config = config, .job = &job});
    pg_pool_clear(&pool);
    return 0;
}
