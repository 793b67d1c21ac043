/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One run of `pilotguard report`: what it was asked, and what it has added up. */
#ifndef PG_CLI_HISTORY_SUMMING_H
#define PG_CLI_HISTORY_SUMMING_H

#include "cli/cli.h"
#include "cli/history/journal_read.h"
#include "cli/history/totals.h"
#include "os/accounts.h"

struct pg_report_filter {
    /* Each is the only one wanted, or NULL. */
    const char *profile, *reason;
    const struct pg_user *user;
};

/* Starts with its cli, its totals' pool and what was asked. */
struct pg_summing {
    struct pg_cli *cli;
    struct pg_report_filter only;
    struct pg_span span; /* `since` is 0 for all that the journal holds, until it has been read */
    uint64_t top;

    struct pg_totals totals;
    PG_LIST(struct pg_journal_gap) gaps; /* added up by user */
    bool has_journal, has_queue, has_accounting;
    pg_strings notes; /* what could not be seen, as sentences */
};

/* Reads the journal, the queue and accounting. False, having said why, if there is no report. */
bool pg_summing_read(struct pg_summing *report, const char *data_dir);

void pg_summing_print(const struct pg_summing *report);
void pg_summing_add_json(const struct pg_summing *report);

static inline size_t pg_summing_rows_shown(const struct pg_summing *report,
                                           const struct pg_group *group)
{
    return report->top && report->top < group->rows.count ? report->top : group->rows.count;
}

#endif
