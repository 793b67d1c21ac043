/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Scans a script five times, and prints the least processor time and the memory that a scan took.
 */
#include <stdio.h>
#include <time.h>

#include "base/units.h"
#include "checks/scan/scan.h"
#include "os/file.h"

int main(int count, char **arguments)
{
    struct pg_pool pool = {0};
    struct pg_file file;
    struct pg_error error = {.message = "usage: scanner SCRIPT"};
    if (count != 2 || !pg_file_read(&pool, arguments[1], 64 * PG_MIB, &file, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 2;
    }
    struct pg_job job = {.script = file.bytes, .work_dir = "/work"};
    long least = 0;
    size_t memory = 0;
    size_t binds = 0;
    for (int round = 0; round < 5; round++) {
        struct pg_pool own = {0};
        clock_t start = clock();
        binds = pg_scan_job(&own, &job).binds.count;
        long taken = (clock() - start) * 1000 / CLOCKS_PER_SEC;
        least = round && least < taken ? least : taken;
        memory = own.size / PG_MIB;
        pg_pool_clear(&own);
    }
    printf("%ld %zu %zu\n", least, memory, binds);
    pg_pool_clear(&pool);
    return 0;
}
