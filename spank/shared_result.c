/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/shared_result.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "base/pairs_codec.h"
#include "core/config.h"

struct pg_shared_result {
    atomic_bool posted;
    _Atomic pg_deadline promised; /* 0 until the first task has begun */
    size_t length;
    char bytes[8 * PG_MIB]; /* pages that are never written cost nothing */
};

struct pg_shared_result *pg_shared_result_create(void)
{
    void *shared = mmap(NULL, sizeof(struct pg_shared_result), PROT_READ | PROT_WRITE,
                        MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return shared == MAP_FAILED ? NULL : shared;
}

void pg_shared_result_expect_within(struct pg_shared_result *shared, pg_millis duration)
{
    shared->promised = pg_deadline_in(duration);
}

bool pg_shared_result_post(struct pg_pool *pool, struct pg_shared_result *shared, pg_pairs message)
{
    struct pg_text encoded = {.pool = pool};
    pg_pairs_encode(&encoded, message);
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
    for (pg_millis pause = 1; !shared->posted; pause += pause < 20)
        if (!pg_deadline_pause(shared->promised ? shared->promised : at_first, pause))
            break;
    return shared->posted;
}

pg_pairs pg_shared_result_read(struct pg_pool *pool, struct pg_shared_result *shared)
{
    pg_pairs message = {0};
    if (shared->posted)
        pg_pairs_decode(pool, pg_copy_bytes(pool, shared->bytes, shared->length), shared->length,
                        &message);
    return message;
}
