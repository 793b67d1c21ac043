/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any bytes as a job's script: the scan ends, within its limits, and a known source is absolute. */
#include <stdlib.h>

#include "base/text.h"
#include "checks/scan/scan.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {.limit = 512UL * 1024 * 1024};
    struct pg_job job = {.script = pg_copy_bytes(&pool, (const char *)data, size),
                         .work_dir = "/work",
                         .environment =
                             pg_split(&pool, "HOME=/home/u;E=;S=a b;APPTAINER_BINDPATH=/e", ';')};
    struct pg_scan scan = pg_scan_job_with(
        &pool, &job, (struct pg_scan_extras){.variable = "PATH", .containers = true});
    if (scan.binds.count > PG_SCAN_MOST || scan.paths.count > PG_SCAN_MOST)
        abort();
    PG_EACH (bind, scan.binds)
        if ((bind->known && *bind->source != '/') || bind->line > size + 1)
            abort();
    PG_EACH (call, scan.containers)
        if (call->first_bind > call->end_bind || call->end_bind > scan.binds.count)
            abort();
    PG_EACH (path, scan.paths)
        if (*path->path != '/')
            abort();
    pg_pool_clear(&pool);
    return 0;
}
