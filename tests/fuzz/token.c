/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any bytes as a token file: there is always a verdict, and each finding is one printable line. */
#include <stdlib.h>

#include "base/text.h"
#include "checks/token/choose.h"

static void judge(struct pg_pool *pool, const struct pg_profile *profile,
                  const struct pg_file *file)
{
    struct pg_idtoken_choice choice = {
        .pool = pool, .profile = profile, .now = 1800000000, .end_time = 1800003600};
    pg_idtoken_offer(&choice, "idtoken", file);
    pg_findings findings = {0};
    if (!pg_idtoken_verdict(&choice, &findings) && !pg_findings_error(findings))
        abort();
    PG_EACH (finding, findings)
        if (!pg_equal(pg_printable(pool, finding->message), finding->message))
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    const struct pg_file file = {.bytes = pg_copy_bytes(&pool, (const char *)data, size),
                                 .length = size};
    struct pg_profile profile = {0};
    judge(&pool, &profile, &file);
    PG_PUSH(&pool, &profile.token_issuer, "pool.test");
    PG_PUSH(&pool, &profile.token_key_id, "POOL");
    judge(&pool, &profile, &file);
    pg_pool_clear(&pool);
    return 0;
}
