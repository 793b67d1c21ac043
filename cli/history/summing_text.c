/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report as people read it. */
#include <inttypes.h>
#include <string.h>

#include "cli/history/history.h"
#include "cli/history/summing.h"
#include "cli/history/tag_entries.h"
#include "cli/table.h"

#define BAR_WIDTH 40

static const struct column {
    const char *title;
    enum pg_colour colour;
} columns[PG_TOTAL_COUNT] = {
    [PG_TOTAL_SUBMITTED] = {"SUBMITTED", PG_PLAIN},
    [PG_TOTAL_STARTED] = {"STARTED", PG_PLAIN},
    [PG_TOTAL_REFUSED] = {"REFUSED", PG_RED},
    [PG_TOTAL_WOULD_REFUSE] = {"WOULD-REFUSE", PG_YELLOW},
    [PG_TOTAL_WARNED] = {"WARNED", PG_PLAIN},
    [PG_TOTAL_SHORT_RUN] = {"SHORT-RUN", PG_YELLOW},
    [PG_TOTAL_FAILED] = {"FAILED", PG_YELLOW},
    [PG_TOTAL_LOST] = {"LOST", PG_YELLOW},
    [PG_TOTAL_DELAYED] = {"DELAYED", PG_YELLOW},
    [PG_TOTAL_WOULD_DELAY] = {"WOULD-DELAY", PG_PLAIN},
};

static const char *const group_titles[] = {[PG_BY_PROFILE] = "PROFILE",
                                           [PG_BY_SOURCE] = "SOURCE",
                                           [PG_BY_REASON] = "REASON",
                                           [PG_BY_NODE] = "NODE"};

static void print_prose(const struct pg_summing *report, const char *indent, const char *text)
{
    struct pg_pool *pool = report->cli->pool;
    pg_cli_print(report->cli, "%s",
                 pg_fold(pool, indent, pg_printable(pool, text), pg_terminal_width()));
}

static const char *row_name(struct pg_pool *pool, const struct pg_row *row)
{
    if (row->captures)
        return pg_history_source(pool, row->profile, row->user_id, row->captures);
    const char *name = row->profile ? row->profile : row->reason;
    name = name ? name : row->node;
    return name ? name : "(all others)";
}

static void print_omitted(const struct pg_summing *report, const struct pg_group *group)
{
    size_t omitted = group->rows.count - pg_summing_rows_shown(report, group);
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

typedef PG_LIST(size_t) total_list;

static struct pg_table group_table(const struct pg_summing *report, enum pg_grouping grouping,
                                   total_list used, bool has_last)
{
    struct pg_pool *pool = report->cli->pool;
    const struct pg_group *group = &report->totals.groups[grouping];
    struct pg_table table = {.pool = pool, .width = pg_terminal_width()};
    pg_table_add(&table, PG_BOLD, "%s", group_titles[grouping]);
    PG_EACH (total, used)
        pg_table_add(&table, PG_BOLD, "%s", columns[*total].title);
    if (has_last)
        pg_table_add(&table, PG_BOLD, "LAST-TROUBLE");
    table.alignment = pg_format(pool, "<%.*s", (int)used.count + has_last, ">>>>>>>>>>>");

    for (size_t i = 0; i < pg_summing_rows_shown(report, group); i++) {
        const struct pg_row *row = group->rows.items[i];
        pg_table_add(&table, PG_PLAIN, "%s", row_name(pool, row));
        PG_EACH (total, used)
            pg_table_add(&table, row->totals[*total] ? columns[*total].colour : PG_PLAIN,
                         "%" PRIu64, row->totals[*total]);
        if (has_last)
            pg_table_add(&table, PG_PLAIN, "%s",
                         row->last_job ? pg_format(pool, "job %u", row->last_job) : "-");
    }
    return table;
}

/* A table that is too wide for the terminal comes in two halves. */
static void print_group(const struct pg_summing *report, enum pg_grouping grouping)
{
    const struct pg_group *group = &report->totals.groups[grouping];
    total_list used = {0};
    size_t width = strlen("token-missing  LAST-TROUBLE");
    for (size_t total = 0; total < PG_TOTAL_COUNT; total++) {
        if (column_is_used(group, total)) {
            PG_PUSH(report->cli->pool, &used, total);
            width += strlen(columns[total].title) + 2;
        }
    }
    size_t half = used.count / 2;
    if (half && pg_terminal_width() && width > (size_t)pg_terminal_width()) {
        struct pg_table first =
            group_table(report, grouping, (total_list){used.items, half, 0}, false);
        pg_cli_print(report->cli, "\n%s", pg_table_text(&first));
        used = (total_list){used.items + half, used.count - half, 0};
    }
    struct pg_table table = group_table(report, grouping, used, true);
    pg_cli_print(report->cli, "\n%s", pg_table_text(&table));
    print_omitted(report, group);
}

static void print_observations(const struct pg_summing *report)
{
    struct pg_cli *cli = report->cli;
    const struct pg_group *group = &report->totals.groups[PG_BY_OBSERVATION];
    pg_cli_print(cli, "\n%s\n", pg_paint(cli->pool, PG_BOLD, "Observe mode would have refused:"));
    for (size_t i = 0; i < pg_summing_rows_shown(report, group); i++) {
        const struct pg_row *row = group->rows.items[i];
        const struct pg_reason *reason = pg_reason_named(row->reason);
        pg_cli_print(cli, "%" PRIu64 " of profile \"%s\" for %s%s\n",
                     row->totals[PG_TOTAL_WOULD_REFUSE], pg_printable(cli->pool, row->profile),
                     pg_paint(cli->pool, PG_YELLOW, pg_printable(cli->pool, row->reason)),
                     row->last_job ? pg_format(cli->pool, ", last job %u", row->last_job) : "");
        if (row->example)
            print_prose(report, "  ", pg_concat(cli->pool, "For example: ", row->example));
        if (reason)
            print_prose(report, "  ", reason->remedy);
    }
    print_omitted(report, group);
}

/* Such a job has no id for `why`, and its dispatcher may have dropped sbatch's message. */
static void print_rejections(const struct pg_summing *report)
{
    struct pg_cli *cli = report->cli;
    const struct pg_group *group = &report->totals.groups[PG_BY_REJECTION];
    pg_cli_print(cli, "\n%s\n", pg_paint(cli->pool, PG_BOLD, "Rejected at submission:"));
    for (size_t i = 0; i < pg_summing_rows_shown(report, group); i++) {
        const struct pg_row *row = group->rows.items[i];
        pg_cli_print(cli, "%" PRIu64 " of profile \"%s\" for %s\n", row->totals[PG_TOTAL_REFUSED],
                     pg_printable(cli->pool, row->profile),
                     pg_paint(cli->pool, PG_RED, pg_printable(cli->pool, row->reason)));
        if (row->example)
            print_prose(report, "  ", pg_concat(cli->pool, "For example: ", row->example));
    }
    print_omitted(report, group);
}

static void print_script_failures(const struct pg_summing *report)
{
    struct pg_pool *pool = report->cli->pool;
    const struct pg_group *group = &report->totals.groups[PG_BY_EXIT_CODE];
    struct pg_table table = {.pool = pool, .alignment = "<>>>>", .width = pg_terminal_width()};
    pg_table_titles(&table, "FAILED-SCRIPTS,EXIT-CODE,COUNT,MEAN-RUN-TIME,LAST");
    for (size_t i = 0; i < pg_summing_rows_shown(report, group); i++) {
        const struct pg_row *row = group->rows.items[i];
        uint64_t count = row->totals[PG_TOTAL_FAILED];
        pg_table_add(&table, PG_PLAIN, "%s", row_name(pool, row));
        pg_table_add(&table, PG_PLAIN, "%s",
                     pg_exit_code_text(pool, row->exit_code, row->exit_code_is_cut));
        pg_table_add(&table, PG_YELLOW, "%" PRIu64, count);
        pg_table_add(&table, PG_PLAIN, "%s",
                     pg_format_duration(pool, (pg_millis)(row->run_time_s / count) * PG_SECOND));
        pg_table_add(&table, PG_PLAIN, "job %" PRIu32, row->last_job);
    }
    pg_cli_print(report->cli, "\n%s", pg_table_text(&table));
    print_omitted(report, group);
}

static void print_ends(const struct pg_summing *report)
{
    struct pg_pool *pool = report->cli->pool;
    const struct pg_group *group = &report->totals.groups[PG_BY_END];
    struct pg_table table = {.pool = pool, .alignment = "<<>>>", .width = pg_terminal_width()};
    pg_table_titles(&table, "ENDED,STATE,COUNT,MEAN-RUN-TIME,LAST");
    for (size_t i = 0; i < pg_summing_rows_shown(report, group); i++) {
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

static void print_timeline(const struct pg_summing *report)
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

static void add_cost_row(struct pg_table *table, const char *name, const struct pg_cost *cost,
                         enum pg_resource resource, struct pg_cost_unit unit)
{
    pg_table_add(table, PG_PLAIN, "%s", name);
    pg_table_add(table, PG_PLAIN, "%s",
                 pg_cost_figure(table->pool, pg_cost_held(cost, resource), unit));
    for (enum pg_fate fate = 0; fate < PG_FATE_UNMEASURED; fate++)
        pg_table_add(table, cost->seconds[resource][fate] ? PG_YELLOW : PG_PLAIN, "%s",
                     pg_cost_of_fate(table->pool, cost, resource, fate, unit));
}

static void print_cost(const struct pg_summing *report, enum pg_resource resource)
{
    struct pg_pool *pool = report->cli->pool;
    const struct pg_cost *all = &report->totals.cost;
    const struct pg_group *group = &report->totals.groups[PG_BY_COST];
    struct pg_cost_unit unit = pg_cost_unit_for(all, resource);
    struct pg_table table = {.pool = pool, .alignment = "<>>>>>", .width = pg_terminal_width()};
    pg_table_titles(&table, "SOURCE,HELD,FAILED,SHORT,IDLE,PREEMPTED");
    size_t rows = 0;
    PG_EACH (row, group->rows) {
        if (!pg_cost_held((*row)->cost, resource))
            continue;
        if (++rows <= pg_summing_rows_shown(report, group))
            add_cost_row(&table, row_name(pool, *row), (*row)->cost, resource, unit);
    }
    if (rows > 1)
        add_cost_row(&table, pg_format(pool, "all %zu sources", rows), all, resource, unit);
    const char *title = pg_concat(pool, resource == PG_CORES ? "Core-" : "GPU-", unit.name);
    pg_cli_print(report->cli, "\n%s from %s to %s\n%s", pg_paint(pool, PG_BOLD, title),
                 pg_history_time(pool, report->span.since),
                 pg_history_time(pool, report->span.until), pg_table_text(&table));
    if (rows > pg_summing_rows_shown(report, group))
        pg_cli_print(report->cli, "--top 0 shows each of them.\n");
    if (resource == PG_CORES && all->seconds[resource][PG_FATE_UNMEASURED])
        pg_cli_print(report->cli, "Of %s core-%s it is not known whether they were idle.\n",
                     pg_cost_figure(pool, all->seconds[resource][PG_FATE_UNMEASURED], unit),
                     unit.name);
}

static void print_spared(const struct pg_summing *report)
{
    const struct pg_spared *spared = &report->totals.spared;
    const struct {
        uint64_t count;
        const char *how;
    } rows[] = {{spared->refused, "refused on a node, before the script ran"},
                {spared->rejected, "rejected at submission"},
                {spared->waited, "put off, and gone from the queue before any launch"}};
    struct pg_table table = {.pool = report->cli->pool, .alignment = "><", .indent = "  "};
    for (size_t i = 0; i < PG_COUNT(rows); i++) {
        if (rows[i].count) {
            pg_table_add(&table, PG_PLAIN, "%" PRIu64, rows[i].count);
            pg_table_add(&table, PG_PLAIN, "%s", rows[i].how);
        }
    }
    if (table.cells.count)
        pg_cli_print(report->cli, "\n%s (what they would have cost is not known)\n%s",
                     pg_paint(table.pool, PG_BOLD, "Launches spared"), pg_table_text(&table));
}

static void print_decisions(const struct pg_summing *report)
{
    struct pg_cli *cli = report->cli;
    const struct pg_totals *totals = &report->totals;
    if (!totals->period_count) {
        pg_cli_print(cli, report->has_journal ? "The journal has no such decisions.\n"
                                              : "No job's tag tells of such decisions.\n");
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

void pg_summing_print(const struct pg_summing *report)
{
    struct pg_cli *cli = report->cli;
    PG_EACH (gap, report->gaps)
        print_prose(
            report, "",
            pg_format(
                cli->pool,
                "%" PRIu64
                " older decisions of %s's are left out, up to %s: that user filled the journal.",
                gap->lines, pg_history_user(cli->pool, gap->user_id),
                pg_history_time(cli->pool, gap->until)));
    print_decisions(report);
    print_spared(report);
    for (enum pg_resource resource = 0; resource < PG_RESOURCE_COUNT; resource++)
        if (pg_cost_held(&report->totals.cost, resource))
            print_cost(report, resource);
    /* The journal alone can tell that there were no pilots. */
    if (!report->notes.count ||
        (report->has_journal && !report->totals.period_count && !report->totals.cost.runs))
        return;
    pg_cli_print(cli, "\n");
    PG_EACH (note, report->notes)
        print_prose(report, "", *note);
}
