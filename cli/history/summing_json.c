/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The report under --json. */
#include "cli/history/history.h"
#include "cli/history/summing.h"
#include "cli/history/tag_entries.h"

static const char *const total_names[PG_TOTAL_COUNT] = {
    [PG_TOTAL_SUBMITTED] = "submitted", [PG_TOTAL_STARTED] = "started",
    [PG_TOTAL_REFUSED] = "refused",     [PG_TOTAL_WOULD_REFUSE] = "would_refuse",
    [PG_TOTAL_WARNED] = "warned",       [PG_TOTAL_SHORT_RUN] = "short_run",
    [PG_TOTAL_FAILED] = "failed",       [PG_TOTAL_LOST] = "lost",
    [PG_TOTAL_DELAYED] = "delayed",     [PG_TOTAL_WOULD_DELAY] = "would_delay",
};

static const char *const group_names[PG_GROUPINGS] = {
    [PG_BY_PROFILE] = "profiles",
    [PG_BY_SOURCE] = "sources",
    [PG_BY_REASON] = "reasons",
    [PG_BY_NODE] = "nodes",
    [PG_BY_OBSERVATION] = "would_refuse",
    [PG_BY_EXIT_CODE] = "script_failures",
    [PG_BY_REJECTION] = "rejections",
    [PG_BY_END] = "ends",
    [PG_BY_COST] = "costs",
};

static json_t *totals_json(const uint64_t *totals)
{
    json_t *object = json_object();
    for (size_t total = 0; total < PG_TOTAL_COUNT; total++)
        json_object_set_new(object, total_names[total], json_integer((json_int_t)totals[total]));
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
    json_t *object = row->cost ? json_object() : totals_json(row->totals);
    for (size_t i = 0; i < PG_COUNT(names); i++)
        if (names[i].value)
            json_object_set_new(object, names[i].key, pg_cli_string(cli, names[i].value));
    if (row->cost)
        return pg_cost_add_json(row->cost, object);
    if (row->exit_code)
        json_object_set_new(object, "exit_code", json_integer(row->exit_code));
    if (row->exit_code_is_cut)
        json_object_set_new(object, "or_exit_code",
                            json_integer(row->exit_code + PG_EXIT_CODE_CUT));
    if (row->ends)
        json_object_set_new(object, "count", json_integer((json_int_t)row->ends));
    if (row->exit_code || row->ends)
        json_object_set_new(object, "run_time", json_integer((json_int_t)row->run_time_s));
    json_object_set_new(object, "last_job",
                        row->last_job ? json_integer(row->last_job) : json_null());
    return object;
}

static json_t *gaps_json(const struct pg_summing *report)
{
    const struct pg_cli *cli = report->cli;
    json_t *list = json_array();
    PG_EACH (gap, report->gaps)
        json_array_append_new(
            list, json_pack("{so sI sI}", "user",
                            pg_cli_string(cli, pg_history_user(cli->pool, gap->user_id)),
                            "decisions", (json_int_t)gap->lines, "until", (json_int_t)gap->until));
    return list;
}

static void add_cost(const struct pg_summing *report)
{
    json_t *result = report->cli->result;
    const struct pg_spared *spared = &report->totals.spared;
    json_object_set_new(result, "since", json_integer(report->span.since));
    json_object_set_new(result, "until", json_integer(report->span.until));
    json_object_set_new(result, "read",
                        json_pack("{sb sb sb}", "journal", report->has_journal, "queue",
                                  report->has_queue, "accounting", report->has_accounting));
    json_object_set_new(result, "notes", pg_cli_strings(report->cli, report->notes));
    json_object_set_new(result, "cost",
                        report->has_queue || report->has_accounting
                            ? pg_cost_add_json(&report->totals.cost, json_object())
                            : json_null());
    json_object_set_new(result, "spared",
                        json_pack("{sI sI sI}", "refused", (json_int_t)spared->refused, "rejected",
                                  (json_int_t)spared->rejected, "waited",
                                  (json_int_t)spared->waited));
}

void pg_summing_add_json(const struct pg_summing *report)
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
        for (size_t i = 0; i < pg_summing_rows_shown(report, group); i++)
            json_array_append_new(rows, row_json(report->cli, group->rows.items[i]));
        json_object_set_new(result, group_names[grouping], rows);
        json_object_set_new(omitted, group_names[grouping],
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
    json_object_set_new(result, "left_out", gaps_json(report));
    add_cost(report);
}
