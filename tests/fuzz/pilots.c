/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any bytes as the queue worker's file: no pilot that is read is lost by saving or by a look. */
#include <stdlib.h>
#include <string.h>

#include "job_submit/workers/pilots.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    struct pg_text saved = {.pool = &pool};
    pg_watched_pilots pilots = {0};
    pg_watched_pilots again = {0};
    pg_queue jobs = {0};
    pg_watched_pilots_decode(&pool, memcpy(pg_alloc(&pool, size + 1, 1), data, size), size,
                             &pilots);
    pg_watched_pilots_encode(&saved, pilots);
    PG_EACH (pilot, pilots)
        PG_PUSH(&pool, &jobs, (struct pg_queued_job){pilot->id, .restarts = 1, .pending = true});
    if (!pg_watched_pilots_decode(&pool, saved.bytes, saved.length, &again) ||
        pg_watched_pilots_find(&pool, jobs, again, 1).count != pilots.count)
        abort();
    pg_pool_clear(&pool);
    return 0;
}
