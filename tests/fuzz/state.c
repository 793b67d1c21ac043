/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any bytes as a dispatcher's record: it is Locked, or there is an error. */
#include <stdlib.h>

#include "base/text.h"
#include "checks/state/state_record.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    struct pg_check check = {.pool = &pool, .channel = -1};
    pg_state_judge(&check, "the record", pg_copy_bytes(&pool, (const char *)data, size));
    if (!pg_findings_error(check.findings) &&
        !pg_equal(pg_pairs_get(check.facts, PG_FACT_STATE), "Locked"))
        abort();
    pg_pool_clear(&pool);
    return 0;
}
