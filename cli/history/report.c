/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard report: what became of the pilots, and what they cost. */

#include <string.h>
#include <strings.h>

#include "cli/commands.h"
#include "cli/history/history.h"
#include "cli/history/summing.h"

#define DEFAULT_TOP 10

static bool read_filters(struct pg_summing *report)
{
    struct pg_cli *cli = report->cli;
    const char *name = pg_cli_option(cli, "user");
    const char *reason = pg_cli_option(cli, "reason");
    struct pg_user *user = PG_NEW(cli->pool, struct pg_user);
    struct pg_error error;
    uint64_t number; /* the journal may outlive an account */
    if (name && pg_parse_number(name, UINT32_MAX, &number))
        user->uid = (uid_t)number;
    else if (name && !pg_user_find(cli->pool, name, user, &error))
        return pg_cli_fail(cli, "%s", error.message);
    pg_strings reasons = {0};
    for (size_t i = 0; i < PG_REASON_COUNT; i++) {
        PG_PUSH(cli->pool, &reasons, pg_reasons[i].name);
        if (reason && strcasecmp(reason, pg_reasons[i].name) == 0)
            report->only.reason = pg_reasons[i].name;
    }
    report->only.user = name ? user : NULL;
    report->only.profile = pg_cli_option(cli, "profile");
    return !reason || report->only.reason ||
           pg_cli_fail(cli, "there is no reason \"%s\"%s", reason,
                       pg_suggest(cli->pool, reason, reasons));
}

/* The start of a day such as 2026-03-01, in local time. */
static bool parse_date(const char *text, pg_unix_time *time)
{
    struct tm local = {.tm_isdst = -1};
    const char *rest = strptime(text, "%Y-%m-%d", &local);
    int day = local.tm_mday;
    return rest && !*rest && (*time = mktime(&local)) > 0 && local.tm_mday == day;
}

/* Leaves `time` alone if the option is absent. */
static bool read_time(struct pg_cli *cli, const char *name, time_t now, pg_unix_time *time)
{
    const char *text = pg_cli_option(cli, name);
    pg_millis ago;
    if (!text || parse_date(text, time))
        return true;
    if (!pg_parse_duration(text, &ago))
        return pg_cli_fail(cli,
                           "--%s takes a time such as 7d, or a date such as 2026-03-01, not \"%s\"",
                           name, text);
    *time = ago / PG_SECOND < now ? now - ago / PG_SECOND : 1;
    return true;
}

static bool read_options(struct pg_summing *report)
{
    struct pg_cli *cli = report->cli;
    const char *top = pg_cli_option(cli, "top");
    time_t now = time(NULL);
    report->span.until = now;
    if (!read_time(cli, "since", now, &report->span.since) ||
        !read_time(cli, "until", now, &report->span.until))
        return false;
    if (report->span.until > now)
        report->span.until = now;
    if (report->span.since > report->span.until)
        return pg_cli_fail(cli, "--since must lie in the past, and before --until");

    struct tm local;
    report->totals.utc_offset = localtime_r(&now, &local) ? local.tm_gmtoff : 0;
    return !top || pg_parse_number(top, UINT32_MAX, &report->top) ||
           pg_cli_fail(cli, "--top takes a number of rows, not \"%s\"", top);
}

static void run(struct pg_cli *cli)
{
    struct pg_summing report = {.cli = cli, .totals.pool = cli->pool, .top = DEFAULT_TOP};
    const char *data_dir = pg_history_folder(cli);
    if (!data_dir || !read_options(&report) || !read_filters(&report) ||
        !pg_summing_read(&report, data_dir))
        return;
    if (cli->json)
        pg_summing_add_json(&report);
    else
        pg_summing_print(&report);
}

const struct pg_command pg_command_report = {
    .name = "report",
    .summary = "Add up what became of the pilots, and their core-hours",
    .options =
        (const struct pg_option[]){
            {"since", "TIME", "From 7d ago, or from 2026-03-01 (the journal's start, or 7d)"},
            {"until", "TIME", "Up to 1d ago, or up to the start of 2026-04-01 (now)"},
            {"profile", "NAME", "Only this profile"},
            {"user", "USER", "Only this user's pilots"},
            {"reason", "REASON", "Only decisions with this reason, as an error or a warning"},
            {"top", "N", "Rows in each table, the worst first; 0 for all (10)"},
            {0},
        },
    .run = run,
};
