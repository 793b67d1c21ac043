/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/scan/launch_scan.h"

#include "base/text.h"
#include "core/tag.h"

struct pg_scan pg_scan_launch(const struct pg_check *check, struct pg_scan_extras extras)
{
    struct pg_job job = *check->launch->job;
    const char *token = pg_pairs_get(check->facts, PG_FACT_TOKEN "path");
    if (token) {
        job.environment = pg_strings_copy(check->pool, job.environment);
        PG_PUSH(check->pool, &job.environment,
                pg_format(check->pool, PG_ENV_TOKEN_PATH "=%s", token));
    }
    return pg_scan_job_with(check->pool, &job, extras);
}
