/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A line of the journal: whatever is understood can be written and understood again. */

#include <stdlib.h>

#include "cli/history/journal_read.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    struct pg_pool pool = {0};
    struct pg_journal_entry entry;
    if (pg_journal_entry_parse(&pool, pg_copy_bytes(&pool, (const char *)bytes, length), &entry)) {
        struct pg_text line = {.pool = &pool};
        pg_journal_entry_job(&pool, &entry);
        pg_journal_entry_format(&line, &entry);
        line.length--;
        if (!pg_journal_entry_parse(&pool, pg_text_string(&line), &entry))
            abort();
    }
    pg_pool_clear(&pool);
    return 0;
}
