/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any lines as a node's report: one that is understood can be sent again, and is news only once. */
#include <stdlib.h>

#include "base/text.h"
#include "launch/report.h"

/* A step leaves a comment with no tag as it is. Anything else keeps a start mark. */
static bool writes_soundly(struct pg_pool *pool, const struct pg_report *report)
{
    struct pg_tag tag;
    const char *comment = pg_report_comment(pool, report, "c1");
    if (report->message.moment == PG_AT_STEP && !pg_tag_read(pool, report->comment, &tag))
        return comment == report->comment;
    return pg_tag_read(pool, comment, &tag) && pg_tag_has_start_mark(&tag);
}

static bool is_sound(struct pg_pool *pool, const struct pg_report *report)
{
    struct pg_ledger *ledger = pg_ledger_create(4);
    pg_launch_hear(ledger, &report->message, PG_MODE_ENFORCE, 1);
    bool is_news_again = pg_launch_hear(ledger, &report->message, PG_MODE_ENFORCE, 1).is_news;
    free(ledger);

    struct pg_report again;
    return !is_news_again && pg_report_from_list(pool, pg_report_to_list(pool, report), &again) &&
           pg_report_job_key(pool, &again) == pg_report_job_key(pool, report) &&
           writes_soundly(pool, report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    struct pg_report report;
    pg_strings list = pg_split(&pool, pg_copy_bytes(&pool, (const char *)data, size), '\n');
    if (pg_report_from_list(&pool, list, &report) && !is_sound(&pool, &report))
        abort();
    pg_pool_clear(&pool);
    return 0;
}
