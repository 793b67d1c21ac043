/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any bytes as the file of launches: what is appended after them is read back, and costs nothing.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "launch/controller/ledger_file.h"

#define CAPACITY 8

static void require(bool holds)
{
    if (!holds)
        abort();
}

static struct pg_ledger *load(struct pg_pool *pool, const char *folder)
{
    struct pg_ledger *ledger = pg_ledger_create(CAPACITY);
    struct pg_error error;
    struct pg_ledger_lines lines = {0};
    require(ledger && pg_ledger_file_read(pool, folder, ledger, &lines, &error));
    return ledger;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    char folder[] = "/tmp/pilotguard-fuzz.XXXXXX";
    require(mkdtemp(folder));
    const char *path = pg_path_join(&pool, folder, "launches.1");
    FILE *file = fopen(path, "w");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);

    struct pg_ledger *before = load(&pool, folder);
    uint64_t end = pg_ledger_end(before);
    struct pg_ledger_entry entry = {{1, 2, 3}, 4, 5, PG_HEARD_GRANTED, "c1"};
    if (end > 1)
        entry = *pg_ledger_at(before, end - 1);
    for (enum pg_launch_key kind = 0; kind < PG_LAUNCH_KEYS; kind++)
        pg_ledger_start(before, kind, entry.keys[kind], 0);

    struct pg_error error;
    require(pg_ledger_file_append(&pool, folder, PG_LEDGER_FILE, &entry, 1, &error));
    struct pg_ledger *after = load(&pool, folder);
    require(pg_ledger_end(after) == end + 1 &&
            memcmp(pg_ledger_at(after, end), &entry, sizeof entry) == 0);

    free(before);
    free(after);
    unlink(path);
    rmdir(folder);
    pg_pool_clear(&pool);
    return 0;
}
