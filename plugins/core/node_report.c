/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/node_report.h"

#include <string.h>

#include "base/text.h"

#define PREFIX "pilotguard."

static const char *const moments[] = {"launch", "step", "end"};

pg_strings pg_node_report_encode(struct pg_pool *pool, const struct pg_node_report *note)
{
    pg_pairs pairs = {0};
    pg_pairs_add(pool, &pairs, "moment", moments[note->moment]);
    pg_pairs_add(pool, &pairs, "submission", note->submission);
    pg_pairs_add(pool, &pairs, "array_task", note->array_task);
    pg_findings_encode(pool, &pairs, note->findings);

    pg_strings list = {0};
    PG_EACH (pair, pairs)
        if (pair->value)
            PG_PUSH(pool, &list, pg_format(pool, PREFIX "%s=%s", pair->key, pair->value));
    return list;
}

bool pg_node_report_decode(struct pg_pool *pool, pg_strings list, struct pg_node_report *note)
{
    pg_pairs pairs = {0};
    PG_EACH (item, list) {
        const char *key = pg_after(*item, PREFIX);
        const char *equals = key ? strchr(key, '=') : NULL;
        if (equals)
            pg_pairs_add(pool, &pairs, pg_copy_bytes(pool, key, (size_t)(equals - key)),
                         equals + 1);
    }
    for (enum pg_moment moment = PG_AT_LAUNCH; moment <= PG_AT_END; moment++) {
        if (pg_equal(pg_pairs_get(pairs, "moment"), moments[moment])) {
            *note = (struct pg_node_report){moment, pg_findings_decode(pool, pairs),
                                            pg_pairs_get(pairs, "submission"),
                                            pg_pairs_get(pairs, "array_task")};
            return true;
        }
    }
    return false;
}
