/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/token/life.h"

void pg_life_judge(struct pg_pool *pool, const struct pg_profile *profile,
                   const struct pg_life *life, enum pg_reason_id reason, pg_findings *findings)
{
    pg_millis spare = life->left - (life->end_time - life->now) * PG_SECOND;
    if (life->left < profile->token_min_life)
        pg_add_finding(pool, findings, reason, "%s has %s left, and needs %s", life->what,
                       pg_format_duration(pool, life->left),
                       pg_format_duration(pool, profile->token_min_life));
    else if (life->end_time && spare < 0)
        pg_add_finding(pool, findings, reason,
                       "%s expires in %s, which is %s before the job's time limit", life->what,
                       pg_format_duration(pool, life->left), pg_format_duration(pool, -spare))
            ->severity = PG_WARNING;
}
