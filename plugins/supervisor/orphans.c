/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "supervisor/orphans.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/text.h"
#include "os/file.h"
#include "os/worker.h"

static const char *read_proc(struct pg_pool *pool, const char *path)
{
    struct pg_file file;
    struct pg_error ignored;
    return pg_file_read(pool, path, PG_MIB, &file, &ignored) ? pg_trim(pool, file.bytes) : NULL;
}

void pg_orphans_reap(struct pg_pool *pool)
{
    static atomic_flag done = ATOMIC_FLAG_INIT;
    if (atomic_flag_test_and_set(&done))
        return;
    const char *list = read_proc(pool, pg_format(pool, "/proc/self/task/%d/children", getpid()));
    pg_strings children = pg_split(pool, list, ' ');
    PG_EACH (child, children) {
        uint64_t pid;
        if (pg_parse_number(*child, INT32_MAX, &pid) &&
            pg_after(read_proc(pool, pg_format(pool, "/proc/%s/comm", *child)), "pilotguard-"))
            pg_worker_stop_patiently(&(struct pg_worker){.pid = (pid_t)pid, .spares_group = true});
    }
}
