/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any bytes as the name that a job gives its process: its parent and its time are still read. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "os/file.h"
#include "spank/workers/processor_use.h"

#define USED_S 2

static void put(struct pg_pool *pool, const char *root, const char *name, const char *text)
{
    const char *path = pg_path_join(pool, root, name);
    struct pg_error error;
    FILE *file = pg_file_make_folder(pool, pg_path_folder(pool, path), 0700, &error)
                     ? fopen(path, "w")
                     : NULL;
    if (!file || fputs(text, file) < 0 || fclose(file) != 0)
        abort();
}

static void add(struct pg_pool *pool, const char *root, int pid, int parent, const char *name)
{
    put(pool, root, pg_format(pool, "proc/%d/stat", pid),
        pg_format(pool,
                  "%d (%s) S %d 0 0 0 0 0 0 0 0 0 %ld 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0\n", pid,
                  name, parent, USED_S * sysconf(_SC_CLK_TCK)));
}

static int remove_one(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    char root[] = "/tmp/pilotguard-fuzz.XXXXXX";
    if (!mkdtemp(root))
        abort();
    add(&pool, root, 10, 1, "slurmstepd");
    put(&pool, root, "proc/10/cmdline", "slurmstepd: [7.batch]");
    add(&pool, root, 11, 10, pg_copy_bytes(&pool, (const char *)data, size));

    struct pg_processor_use use =
        pg_processor_use_of(&pool, pg_processes_read(&pool, root), 10, 7, geteuid());
    nftw(root, remove_one, 4, FTW_DEPTH | FTW_PHYS);
    if (!use.is_running || use.time != USED_S * PG_SECOND)
        abort();
    pg_pool_clear(&pool);
    return 0;
}
