/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/shared_result.h"

#include <errno.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#include "base/pairs_codec.h"
#include "core/config.h"

/* After a suspension, the first task needs a moment to name a new deadline. */
#define LAST_WAIT_MS PG_SECOND
/* Another plugin may keep slurmstepd from our post-fork hook. */
#define PLACEMENT_WAIT_S 10

struct pg_shared_result {
    sem_t first_task_placed;
    atomic_bool posted;
    _Atomic pg_deadline deadline; /* 0 until the first task has begun */
    struct pg_task_end task_end;
    size_t length;
    char bytes[8 * PG_MIB]; /* pages that are never written cost nothing */
};

struct pg_shared_result *pg_shared_result_create(void)
{
    struct pg_shared_result *shared =
        mmap(NULL, sizeof(struct pg_shared_result), PROT_READ | PROT_WRITE,
             MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (shared == MAP_FAILED)
        return NULL;
    sem_init(&shared->first_task_placed, true, 0);
    return shared;
}

void pg_shared_result_post_placement(struct pg_shared_result *shared)
{
    sem_post(&shared->first_task_placed);
}

bool pg_shared_result_await_placement(struct pg_shared_result *shared)
{
    struct timespec end = {.tv_sec = time(NULL) + PLACEMENT_WAIT_S};
    pg_shared_result_expect_within(shared, 2 * PLACEMENT_WAIT_S * PG_SECOND);
    while (sem_timedwait(&shared->first_task_placed, &end) != 0)
        if (errno != EINTR)
            return false;
    return true;
}

void pg_shared_result_expect_within(struct pg_shared_result *shared, pg_millis duration)
{
    shared->deadline = pg_deadline_in(duration);
}

bool pg_shared_result_post(struct pg_pool *pool, struct pg_shared_result *shared,
                           const struct pg_step_result *result)
{
    struct pg_text encoded = {.pool = pool};
    pg_pairs_encode(&encoded, pg_step_result_encode(pool, result));
    if (encoded.length > sizeof shared->bytes)
        return false;
    memcpy(shared->bytes, pg_text_string(&encoded), encoded.length);
    shared->length = encoded.length;
    shared->posted = true;
    return true;
}

bool pg_shared_result_await(struct pg_shared_result *shared)
{
    pg_deadline at_first = pg_deadline_in(PG_DEFAULT_LAUNCH_TIMEOUT_MS);
    pg_millis overdue = 0;
    for (pg_millis pause = 1; !shared->posted && overdue < LAST_WAIT_MS; pause += pause < 20) {
        pg_deadline_pause(PG_NEVER, pause);
        overdue = pg_deadline_left_ms(shared->deadline ? shared->deadline : at_first)
                      ? 0
                      : overdue + pause;
    }
    return shared->posted;
}

struct pg_step_result pg_shared_result_read(struct pg_pool *pool, struct pg_shared_result *shared)
{
    pg_pairs message = {0};
    if (shared->posted)
        pg_pairs_decode(pool, pg_copy_bytes(pool, shared->bytes, shared->length), shared->length,
                        &message);
    return pg_step_result_decode(pool, message);
}

struct pg_task_end *pg_shared_result_task_end(struct pg_shared_result *shared)
{
    return &shared->task_end;
}
