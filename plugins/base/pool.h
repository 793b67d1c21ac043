/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Memory that is freed all at once, so that code which builds things owns nothing. */
#ifndef PG_BASE_POOL_H
#define PG_BASE_POOL_H

#include <setjmp.h>
#include <stdbool.h>
#include <stddef.h>

#define PG_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define PG_PRINTF(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

/*
 * Starts as {0}. A function that takes a pool returns memory of that pool, and may keep pointers
 * to its arguments in what it returns. One thread uses a pool at a time.
 */
struct pg_pool {
    struct pg_chunk *chunks;
    char *next;
    size_t left;
    size_t size;     /* bytes taken from the system */
    size_t limit;    /* the most that size may reach; 0 for no limit */
    jmp_buf *escape; /* set by pg_pool_try */
};

/* Room for a pool's first allocations, so that a hook's call usually needs no malloc. */
struct pg_pool_start {
    _Alignas(max_align_t) char bytes[3072];
};
#define PG_POOL_IN(start) ((struct pg_pool){.next = (start)->bytes, .left = sizeof(start)->bytes})

/* Zeroed memory; never NULL. See pg_pool_try for what happens when there is none. */
void *pg_alloc(struct pg_pool *pool, size_t count, size_t size) __attribute__((returns_nonnull));
#define PG_NEW(pool, type) ((type *)pg_alloc(pool, 1, sizeof(type)))

/*
 * Calls body, and returns false if the pool ran out of memory, which abandons body where it stood.
 * Code in a daemon allocates only under this call, and nests another wherever it allocates while
 * holding a lock or a descriptor. Outside it, running out of memory ends the program.
 */
bool pg_pool_try(struct pg_pool *pool, void (*body)(struct pg_pool *pool, void *context),
                 void *context);

/* Does what pg_alloc does without memory: for a failed malloc, or to pass on a nested failure. */
_Noreturn void pg_pool_run_out(struct pg_pool *pool);

/* Frees all that the pool holds. It can be used again. */
void pg_pool_clear(struct pg_pool *pool);

#endif
