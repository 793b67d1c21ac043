/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A line of the journal: whatever is understood can be written and understood again. */

#include <stdlib.h>

#include "cli/history/journal_read.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct pg_pool pool = {0};
    struct pg_record record;
    if (pg_record_parse(&pool, pg_copy_bytes(&pool, (const char *)bytes, length), &record)) {
        struct pg_text line = {.pool = &pool};
        pg_record_job(&pool, &record);
        pg_record_format(&line, &record);
        line.length--;
        if (!pg_record_parse(&pool, pg_text_string(&line), &record))
            abort();
    }
    pg_pool_clear(&pool);
    return 0;
}
