/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/pool.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

/* AddressSanitizer sees an overrun only if every allocation is a block of its own. */
#if defined(__SANITIZE_ADDRESS__) || defined(FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)
#define CHUNK_SIZE 0
#else
#define CHUNK_SIZE 4000
#endif

struct pg_chunk {
    struct pg_chunk *older;
    alignas(max_align_t) char bytes[];
};

_Noreturn void pg_pool_run_out(struct pg_pool *pool)
{
    if (pool->escape)
        longjmp(*pool->escape, 1);
    _Exit(EX_OSERR);
}

static char *add_chunk(struct pg_pool *pool, size_t size)
{
    if (pool->limit && pool->size + size > pool->limit)
        pg_pool_run_out(pool);
    struct pg_chunk *chunk = malloc(sizeof *chunk + size);
    if (!chunk)
        pg_pool_run_out(pool);
    chunk->older = pool->chunks;
    pool->chunks = chunk;
    pool->size += size;
    return chunk->bytes;
}

void *pg_alloc(struct pg_pool *pool, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2)
        pg_pool_run_out(pool);
    if (bytes >= CHUNK_SIZE / 4 + 1 || CHUNK_SIZE == 0)
        return memset(add_chunk(pool, bytes), 0, bytes);

    size_t step = (bytes / alignof(max_align_t) + 1) * alignof(max_align_t);
    if (step > pool->left) {
        pool->next = add_chunk(pool, CHUNK_SIZE);
        pool->left = CHUNK_SIZE;
    }
    char *memory = pool->next;
    pool->next += step;
    pool->left -= step;
    return memset(memory, 0, bytes);
}

bool pg_pool_try(struct pg_pool *pool, void (*body)(struct pg_pool *pool, void *context),
                 void *context)
{
    jmp_buf escape;
    jmp_buf *volatile outer = pool->escape;
    if (setjmp(escape)) {
        pool->escape = outer;
        return false;
    }
    pool->escape = &escape;
    body(pool, context);
    pool->escape = outer;
    return true;
}

void pg_pool_clear(struct pg_pool *pool)
{
    while (pool->chunks) {
        struct pg_chunk *chunk = pool->chunks;
        pool->chunks = chunk->older;
        free(chunk);
    }
    *pool = (struct pg_pool){.limit = pool->limit, .escape = pool->escape};
}
