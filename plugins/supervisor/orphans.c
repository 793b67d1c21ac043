/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "supervisor/orphans.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/text.h"
#include "os/file.h"
#include "os/worker.h"

void pg_orphans_reap(struct pg_pool *pool)
{
    static atomic_flag done = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&done))
        return;
    const char *list =
        pg_file_text(pool, pg_format(pool, "/proc/self/task/%d/children", getpid()), PG_MIB);
    pg_strings children = pg_split(pool, list, ' ');
    PG_EACH (child, children) {
        uint64_t pid;
        if (pg_parse_number(*child, INT32_MAX, &pid) &&
            pg_after(pg_file_text(pool, pg_format(pool, "/proc/%s/comm", *child), PG_MIB),
                     "pilotguard-"))
            pg_worker_stop_patiently(&(struct pg_worker){.pid = (pid_t)pid, .spares_group = true});
    }
}
