/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Stands in for libFuzzer's main, so that any compiler can run a corpus through a fuzz harness. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/file.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool replay(struct pg_pool *pool, const char *path)
{
    struct pg_file file;
    struct pg_error error;
    if (!pg_file_read(pool, path, (size_t)16 << 20, &file, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return false;
    }
    /* A block of the exact size, in which AddressSanitizer sees a read past the end. */
    uint8_t *input = malloc(file.length);
    if (!input)
        return false;
    memcpy(input, file.bytes, file.length);
    fprintf(stderr, "# %s\n", path);
    LLVMFuzzerTestOneInput(input, file.length);
    free(input);
    return true;
}

int main(int argc, char **argv)
{
    struct pg_pool pool = {0};
    bool replayed = true;
    for (int i = 1; i < argc; i++)
        replayed &= replay(&pool, argv[i]);
    pg_pool_clear(&pool);
    return replayed ? 0 : 1;
}
