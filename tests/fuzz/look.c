/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A saved look, the doctor's memory with it: whatever is read can be examined and remembered. */

#include <stdlib.h>

#include "base/text.h"
#include "cli/doctor/json.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct pg_pool pool = {0};
    struct pg_look look;
    struct pg_error error;
    if (pg_look_decode(&pool, pg_copy_bytes(&pool, (const char *)bytes, length), &look, &error)) {
        const struct pg_analysis *analysis =
            pg_analyse(&pool, &look.snapshot, &look.memory, look.limits);
        if (!pg_memory_decode(&pool, pg_memory_encode(&pool, &analysis->memory), &look.memory,
                              &error))
            abort();
    }
    pg_pool_clear(&pool);
    return 0;
}
