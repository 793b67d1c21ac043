/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any bytes as a saved table of sources: what is read is written so that it reads the same. */
#include <stdlib.h>
#include <string.h>

#include "base/pairs_codec.h"
#include "core/backoff_codec.h"

static struct pg_text rewrite(struct pg_pool *pool, const char *bytes, size_t length)
{
    struct pg_text text = {.pool = pool};
    pg_pairs read = {0};
    pg_pairs written = {0};
    pg_pairs_decode(pool, memcpy(pg_alloc(pool, length + 1, 1), bytes, length), length, &read);
    struct pg_backoff_lists lists = pg_backoff_decode(pool, read);
    pg_backoff_encode(pool, &written, &lists);
    pg_pairs_encode(&text, written);
    return text;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    struct pg_text once = rewrite(&pool, (const char *)data, size);
    struct pg_text twice = rewrite(&pool, once.bytes, once.length);
    if (once.length != twice.length || memcmp(once.bytes, twice.bytes, once.length) != 0)
        abort();
    pg_pool_clear(&pool);
    return 0;
}
