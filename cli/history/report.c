/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard report: the journal's totals, and what observe mode would have refused. */

#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "cli/commands.h"
#include "cli/history/history.h"
#include "cli/history/journal_read.h"
#include "cli/history/totals.h"
#include "cli/table.h"
#include "os/accounts.h"

#define DEFAULT_TOP 10
#define BAR_WIDTH 40

static const struct column {
    const char *title, *member;
    enum pg_colour colour;
} columns[PG_TOTAL_COUNT] = {
    [PG_TOTAL_SUBMITTED] = {"SUBMITTED", "submitted", PG_PLAIN},
    [PG_TOTAL_STARTED] = {"STARTED", "started", PG_PLAIN},
    [PG_TOTAL_REFUSED] = {"REFUSED", "refused", PG_RED},
    [PG_TOTAL_WOULD_REFUSE] = {"WOULD-REFUSE", "would_refuse", PG_YELLOW},
    [PG_TOTAL_WARNED] = {"WARNED", "warned", PG_PLAIN},
    [PG_TOTAL_SHORT_RUN] = {"SHORT-RUN", "short_run", PG_YELLOW},
    [PG_TOTAL_FAILED] = {"FAILED", "failed", PG_YELLOW},
    [PG_TOTAL_LOST] = {"LOST", "lost", PG_YELLOW},
    [PG_TOTAL_DELAYED] = {"DELAYED", "delayed", PG_YELLOW},
    [PG_TOTAL_WOULD_DELAY] = {"WOULD-DELAY", "would_delay", PG_PLAIN},
};

static const struct section {
    const char *title, *member;
} sections[PG_GROUPINGS] = {
    [PG_BY_PROFILE] = {"PROFILE", "profiles"},    [PG_BY_SOURCE] = {"SOURCE", "sources"},
    [PG_BY_REASON] = {"REASON", "reasons"},       [PG_BY_NODE] = {"NODE", "nodes"},
    [PG_BY_OBSERVATION] = {NULL, "would_refuse"}, [PG_BY_EXIT_CODE] = {NULL, "script_failures"},
    [PG_BY_REJECTION] = {NULL, "rejections"},     [PG_BY_END] = {NULL, "ends"},
};

static const struct pg_reason journal_damaged = {
    .name = "journal-damaged",
    .remedy = "A crash or a full disk tears a line. Many such lines may be a later pilotguard's.",
};

struct report {
    struct pg_cli *cli;
    struct pg_totals totals;
    /* Each is the only one wanted, or NULL. */
    const char *profile, *reason;
    const struct pg_user *user;
    uint64_t top;
    PG_LIST(struct pg_journal_gap) gaps; /* added up by user */
};

static bool has_reason(const struct pg_journal_entry *entry, const char *reason)
{
    PG_EACH (finding, entry->findings)
        if (pg_equal(finding->reason->name, reason))
            return true;
    return pg_equal(entry->reason, reason);
}

static void visit(const struct pg_journal_entry *entry, void *context)
{
    struct report *report = context;
    if ((!report->profile || strcasecmp(report->profile, entry->profile) == 0) &&
        (!report->user || report->user->uid == entry->user_id) &&
        (!report->reason || has_reason(entry, report->reason)))
        pg_totals_add(entry, &report->totals);
}

static void visit_gap(const struct pg_journal_gap *gap, void *context)
{
    struct report *report = context;
    if (report->user && report->user->uid != gap->user_id)
        return;
    PG_EACH (known, report->gaps) {
        if (known->user_id != gap->user_id)
            continue;
        known->lines += gap->lines;
        known->until = gap->until > known->until ? gap->until : known->until;
        return;
    }
    PG_PUSH(report->cli->pool, &report->gaps, *gap);
}

static void show_gaps(const struct report *report)
{
    struct pg_cli *cli = report->cli;
    json_t *list = json_array();
    PG_EACH (gap, report->gaps) {
        const char *user = pg_history_user(cli->pool, gap->user_id);
        pg_cli_print(cli,
                     "%" PRIu64 " older decisions of %s's are left out, up to %s: that user filled "
                     "the journal.\n",
                     gap->lines, user, pg_history_time(cli->pool, gap->until));
        json_array_append_new(list,
                              json_pack("{so sI sI}", "user", pg_cli_string(cli, user), "decisions",
                                        (json_int_t)gap->lines, "until", (json_int_t)gap->until));
    }
    json_object_set_new(cli->result, "left_out", list);
}

static size_t rows_shown(const struct report *report, const struct pg_group *group)
{
    return report->top && report->top < group->rows.count ? report->top : group->rows.count;
}

static const char *row_name(struct pg_pool *pool, const struct pg_row *row)
{
    if (row->captures)
        return pg_history_source(pool, row->profile, row->user_id, row->captures);
    const char *name = row->profile ? row->profile : row->reason;
    name = name ? name : row->node;
    return name ? name : "(all others)";
}

static void print_omitted(const struct report *report, const struct pg_group *group)
{
    size_t omitted = group->rows.count - rows_shown(report, group);
    if (omitted)
        pg_cli_print(report->cli, "and %zu more; --top 0 shows all\n", omitted);
}

/* A column that holds only zeros is left out. */
static bool column_is_used(const struct pg_group *group, size_t total)
{
    PG_EACH (row, group->rows)
        if ((*row)->totals[total])
            return true;
    return false;
}

static void print_group(const struct report *report, enum pg_grouping grouping)
{
    struct pg_pool *pool = report->cli->pool;
    const struct pg_group *group = &report->totals.groups[grouping];
    struct pg_table table = {.pool = pool, .width = pg_terminal_width()};
    PG_LIST(size_t) used = {0};
    pg_table_add(&table, PG_BOLD, "%s", sections[grouping].title);
    for (size_t total = 0; total < PG_TOTAL_COUNT; total++)
        if (column_is_used(group, total))
            PG_PUSH(pool, &used, total);
    PG_EACH (total, used)
        pg_table_add(&table, PG_BOLD, "%s", columns[*total].title);
    pg_table_add(&table, PG_BOLD, "LAST-TROUBLE");
    table.alignment = pg_format(pool, "<%.*s>", (int)used.count, ">>>>>>>>>>");

    for (size_t i = 0; i < rows_shown(report, group); i++) {
        const struct pg_row *row = group->rows.items[i];
        pg_table_add(&table, PG_PLAIN, "%s", row_name(pool, row));
        PG_EACH (total, used)
            pg_table_add(&table, row->totals[*total] ? columns[*total].colour : PG_PLAIN,
                         "%" PRIu64, row->totals[*total]);
        pg_table_add(&table, PG_PLAIN, "%s",
                     row->last_job ? pg_format(pool, "job %u", row->last_job) : "-");
    }
    pg_cli_print(report->cli, "\n%s", pg_table_text(&table));
    print_omitted(report, group);
}

static void print_observations(const struct report *report)
{
    struct pg_cli *cli = report->cli;
    const struct pg_group *group = &report->totals.groups[PG_BY_OBSERVATION];
    pg_cli_print(cli, "\n%s\n", pg_paint(cli->pool, PG_BOLD, "Observe mode would have refused:"));
    for (size_t i = 0; i < rows_shown(report, group); i++) {
        const struct pg_row *row = group->rows.items[i];
        const struct pg_reason *reason = pg_reason_named(row->reason);
        pg_cli_print(cli, "%" PRIu64 " of profile \"%s\" for %s%s\n",
                     row->totals[PG_TOTAL_WOULD_REFUSE], pg_printable(cli->pool, row->profile),
                     pg_paint(cli->pool, PG_YELLOW, pg_printable(cli->pool, row->reason)),
                     row->last_job ? pg_format(cli->pool, ", last job %u", row->last_job) : "");
        if (row->example)
            pg_cli_print(cli, "  For example: %s\n", pg_printable(cli->pool, row->example));
        if (reason)
            pg_cli_print(cli, "  %s\n", reason->remedy);
    }
    print_omitted(report, group);
}

/* Such a job has no id for `why`, and its dispatcher may have dropped sbatch's message. */
static void print_rejections(const struct report *report)
{
    struct pg_cli *cli = report->cli;
    const struct pg_group *group = &report->totals.groups[PG_BY_REJECTION];
    pg_cli_print(cli, "\n%s\n", pg_paint(cli->pool, PG_BOLD, "Rejected at submission:"));
    for (size_t i = 0; i < rows_shown(report, group); i++) {
        const struct pg_row *row = group->rows.items[i];
        pg_cli_print(cli, "%" PRIu64 " of profile \"%s\" for %s\n", row->totals[PG_TOTAL_REFUSED],
                     pg_printable(cli->pool, row->profile),
                     pg_paint(cli->pool, PG_RED, pg_printable(cli->pool, row->reason)));
        if (row->example)
            pg_cli_print(cli, "  For example: %s\n", pg_printable(cli->pool, row->example));
    }
    print_omitted(report, group);
}

static void print_script_failures(const struct report *report)
{
    struct pg_pool *pool = report->cli->pool;
    const struct pg_group *group = &report->totals.groups[PG_BY_EXIT_CODE];
    struct pg_table table = {.pool = pool, .alignment = "<>>>>"};
    pg_table_titles(&table, "FAILED-SCRIPTS,EXIT-CODE,COUNT,MEAN-RUN-TIME,LAST");
    for (size_t i = 0; i < rows_shown(report, group); i++) {
        const struct pg_row *row = group->rows.items[i];
        uint64_t count = row->totals[PG_TOTAL_FAILED];
        pg_table_add(&table, PG_PLAIN, "%s", row_name(pool, row));
        pg_table_add(&table, PG_PLAIN, "%" PRIu32, row->exit_code);
        pg_table_add(&table, PG_YELLOW, "%" PRIu64, count);
        pg_table_add(&table, PG_PLAIN, "%s",
                     pg_format_duration(pool, (pg_millis)(row->run_time_s / count) * PG_SECOND));
        pg_table_add(&table, PG_PLAIN, "job %" PRIu32, row->last_job);
    }
    pg_cli_print(report->cli, "\n%s", pg_table_text(&table));
    print_omitted(report, group);
}

static void print_ends(const struct report *report)
{
    struct pg_pool *pool = report->cli->pool;
    const struct pg_group *group = &report->totals.groups[PG_BY_END];
    struct pg_table table = {.pool = pool, .alignment = "<<>>>"};
    pg_table_titles(&table, "ENDED,STATE,COUNT,MEAN-RUN-TIME,LAST");
    for (size_t i = 0; i < rows_shown(report, group); i++) {
        const struct pg_row *row = group->rows.items[i];
        pg_table_add(&table, PG_PLAIN, "%s", row_name(pool, row));
        pg_table_add(&table, PG_PLAIN, "%s", row->state ? row->state : "-");
        pg_table_add(&table, PG_PLAIN, "%" PRIu64, row->ends);
        pg_table_add(
            &table, PG_PLAIN, "%s",
            pg_format_duration(pool, (pg_millis)(row->run_time_s / row->ends) * PG_SECOND));
        pg_table_add(&table, PG_PLAIN, "job %" PRIu32, row->last_job);
    }
    pg_cli_print(report->cli, "\n%s", pg_table_text(&table));
    print_omitted(report, group);
}

static const struct stripe {
    char mark;
    enum pg_colour colour;
} stripes[] = {{'#', PG_GREEN}, {'?', PG_YELLOW}, {'x', PG_RED}};

/* Fills in the count behind each stripe, and returns their sum. */
static uint64_t measure(const struct pg_period *period, uint64_t *counts)
{
    const uint64_t *totals = period->totals;
    counts[1] =
        totals[PG_TOTAL_WOULD_REFUSE] + totals[PG_TOTAL_SHORT_RUN] + totals[PG_TOTAL_FAILED];
    counts[0] = totals[PG_TOTAL_STARTED] > counts[1] ? totals[PG_TOTAL_STARTED] - counts[1] : 0;
    counts[2] = totals[PG_TOTAL_REFUSED];
    return counts[0] + counts[1] + counts[2];
}

/* Lengths are rounded up, so that one refusal among a million still shows. */
static const char *bar(struct pg_pool *pool, const uint64_t *counts, uint64_t most)
{
    struct pg_text text = {.pool = pool};
    for (size_t i = 0; i < PG_COUNT(stripes); i++) {
        size_t length = (counts[i] * BAR_WIDTH + most - 1) / most;
        char *marks = memset(pg_alloc(pool, length + 1, 1), stripes[i].mark, length);
        if (length)
            pg_text_format(&text, "%s%s", text.length ? "" : "  ",
                           pg_paint(pool, stripes[i].colour, marks));
    }
    return pg_text_string(&text);
}

static void print_timeline(const struct report *report)
{
    struct pg_cli *cli = report->cli;
    const struct pg_totals *totals = &report->totals;
    uint64_t counts[PG_COUNT(stripes)];
    uint64_t most = 1;
    for (size_t i = 0; i < totals->period_count; i++)
        if (measure(&totals->periods[i], counts) > most)
            most = measure(&totals->periods[i], counts);

    pg_cli_print(
        cli, "\n%s (# started, ? would refuse, short run or failed, x refused)\n",
        pg_paint(cli->pool, PG_BOLD,
                 pg_format(cli->pool, "Every %s",
                           pg_format_duration(cli->pool, totals->period_length * PG_SECOND))));
    int width = (int)strlen(pg_format(cli->pool, "%" PRIu64, most));
    for (size_t i = 0; i < totals->period_count; i++) {
        uint64_t all = measure(&totals->periods[i], counts);
        pg_cli_print(cli, "%.16s  %*" PRIu64 "%s\n",
                     pg_history_time(cli->pool, totals->periods[i].start), width, all,
                     bar(cli->pool, counts, most));
    }
}

static void print_report(const struct report *report)
{
    struct pg_cli *cli = report->cli;
    const struct pg_totals *totals = &report->totals;
    if (!totals->period_count) {
        pg_cli_print(cli, "The journal has no such decisions.\n");
        return;
    }
    pg_cli_print(cli, "%" PRIu64 " decision%s from %s to %s\n", totals->decisions,
                 totals->decisions == 1 ? "" : "s", pg_history_time(cli->pool, totals->first),
                 pg_history_time(cli->pool, totals->last));
    for (enum pg_grouping grouping = 0; grouping < PG_BY_OBSERVATION; grouping++)
        if (totals->groups[grouping].rows.count)
            print_group(report, grouping);
    if (totals->groups[PG_BY_REJECTION].rows.count)
        print_rejections(report);
    if (totals->groups[PG_BY_EXIT_CODE].rows.count)
        print_script_failures(report);
    if (totals->groups[PG_BY_END].rows.count)
        print_ends(report);
    if (totals->groups[PG_BY_OBSERVATION].rows.count)
        print_observations(report);
    print_timeline(report);
}

static json_t *totals_json(const uint64_t *totals)
{
    json_t *object = json_object();
    for (size_t total = 0; total < PG_TOTAL_COUNT; total++)
        json_object_set_new(object, columns[total].member, json_integer((json_int_t)totals[total]));
    return object;
}

static json_t *row_json(const struct pg_cli *cli, const struct pg_row *row)
{
    const struct pg_pair names[] = {
        {"profile", row->profile},
        {"user", row->captures ? pg_history_user(cli->pool, row->user_id) : NULL},
        {"captures", row->captures},
        {"reason", row->reason},
        {"node", row->node},
        {"state", row->state},
        {"example", row->example},
    };
    json_t *object = totals_json(row->totals);
    for (size_t i = 0; i < PG_COUNT(names); i++)
        if (names[i].value)
            json_object_set_new(object, names[i].key, pg_cli_string(cli, names[i].value));
    if (row->exit_code)
        json_object_set_new(object, "exit_code", json_integer(row->exit_code));
    if (row->ends)
        json_object_set_new(object, "count", json_integer((json_int_t)row->ends));
    if (row->exit_code || row->ends)
        json_object_set_new(object, "run_time", json_integer((json_int_t)row->run_time_s));
    json_object_set_new(object, "last_job",
                        row->last_job ? json_integer(row->last_job) : json_null());
    return object;
}

static void add_json(const struct report *report)
{
    json_t *result = report->cli->result;
    const struct pg_totals *totals = &report->totals;
    json_t *omitted = json_object();
    json_t *timeline = json_array();
    json_object_set_new(result, "decisions", json_integer((json_int_t)totals->decisions));
    json_object_set_new(result, "totals", totals_json(totals->overall));
    for (enum pg_grouping grouping = 0; grouping < PG_GROUPINGS; grouping++) {
        const struct pg_group *group = &totals->groups[grouping];
        json_t *rows = json_array();
        for (size_t i = 0; i < rows_shown(report, group); i++)
            json_array_append_new(rows, row_json(report->cli, group->rows.items[i]));
        json_object_set_new(result, sections[grouping].member, rows);
        json_object_set_new(omitted, sections[grouping].member,
                            json_integer((json_int_t)(group->rows.count - json_array_size(rows))));
    }
    for (size_t i = 0; i < totals->period_count; i++) {
        json_t *period = totals_json(totals->periods[i].totals);
        json_object_set_new(period, "start", json_integer(totals->periods[i].start));
        json_object_set_new(period, "seconds", json_integer(totals->period_length));
        json_array_append_new(timeline, period);
    }
    json_object_set_new(result, "omitted", omitted);
    json_object_set_new(result, "timeline", timeline);
}

static bool read_filters(struct report *report)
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
            report->reason = pg_reasons[i].name;
    }
    report->user = name ? user : NULL;
    report->profile = pg_cli_option(cli, "profile");
    return !reason || report->reason ||
           pg_cli_fail(cli, "there is no reason \"%s\"%s", reason,
                       pg_suggest(cli->pool, reason, reasons));
}

static bool read_options(struct report *report, time_t *since)
{
    struct pg_cli *cli = report->cli;
    const char *top = pg_cli_option(cli, "top");
    time_t now = time(NULL);
    pg_millis span = now * PG_SECOND;
    if (!pg_cli_duration(cli, "since", &span))
        return false;
    *since = now - span / PG_SECOND;

    struct tm local;
    report->totals.utc_offset = localtime_r(&now, &local) ? local.tm_gmtoff : 0;
    return !top || pg_parse_number(top, UINT32_MAX, &report->top) ||
           pg_cli_fail(cli, "--top takes a number of rows, not \"%s\"", top);
}

static void run(struct pg_cli *cli)
{
    struct report report = {.cli = cli, .totals.pool = cli->pool, .top = DEFAULT_TOP};
    struct pg_journal_query query = {.visit = visit, .visit_gap = visit_gap, .context = &report};
    struct pg_error error;
    const char *data_dir = pg_history_folder(cli);
    if (!data_dir || !read_options(&report, &query.since) || !read_filters(&report))
        return;
    if (!pg_journal_read(cli->pool, data_dir, &query, &error)) {
        pg_cli_fail(cli, "%s", pg_history_advice(cli->pool, &error));
        return;
    }
    if (query.damaged)
        pg_cli_report(cli, &(struct pg_finding){.reason = &journal_damaged,
                                                .severity = PG_WARNING,
                                                .message = pg_format(cli->pool,
                                                                     "lines passed over in %s: %zu",
                                                                     data_dir, query.damaged),
                                                .remedy = journal_damaged.remedy});
    show_gaps(&report);
    pg_totals_sort(&report.totals);
    if (cli->json)
        add_json(&report);
    else
        print_report(&report);
}

const struct pg_command pg_command_report = {
    .name = "report",
    .summary = "Add up the journal by profile, source, reason and node",
    .options =
        (const struct pg_option[]){
            {"since", "TIME", "Only the last TIME, such as 7d (all that the journal holds)"},
            {"profile", "NAME", "Only this profile"},
            {"user", "USER", "Only this user's pilots"},
            {"reason", "REASON", "Only decisions with this reason, as an error or a warning"},
            {"top", "N", "Rows in each table, those with most trouble first; 0 for all (10)"},
            {0},
        },
    .run = run,
};
