/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The overview as text, and as JSON. */
#include "cli/status/overview.h"

#include <inttypes.h>
#include <string.h>

#include "cli/history/blocked.h"
#include "cli/history/history.h"
#include "cli/sources/pause_view.h"
#include "cli/sources/resubmit.h"

static const char *cut(struct pg_pool *pool, const char *text, int used)
{
    int width = pg_terminal_width();
    return pg_cut_to_width(pool, pg_printable(pool, text), width > used ? width - used : 0);
}

static void print_parts(struct pg_cli *cli, const struct pg_overview *overview)
{
    static const struct pg_cell marks[] = {[PG_INFO] = {"ok", PG_GREEN},
                                           [PG_WARNING] = {"warn", PG_YELLOW},
                                           [PG_ERROR] = {"BAD", PG_RED}};
    struct pg_table table = {.pool = cli->pool, .alignment = "<<<"};
    PG_EACH (part, overview->parts) {
        pg_table_add(&table, PG_PLAIN, "%s", part->name);
        pg_table_add(&table, marks[part->severity].colour, "%s", marks[part->severity].text);
        pg_table_add(&table, PG_PLAIN, "%s",
                     cut(cli->pool, part->text, (int)strlen("job_submit.lua  warn  ")));
    }
    pg_cli_print(cli, "%s", pg_table_text(&table));
}

static const char *next_attempt(const struct pg_overview *overview, const struct pg_source *source)
{
    struct pg_pool *pool = overview->pool;
    time_t probe = source->state.observe ? 0 : source->state.next_probe;
    if (source->state.pause)
        return "paused";
    if (probe > overview->now)
        return pg_concat(pool, "probe in ", pg_history_roughly(pool, probe - overview->now));
    if (probe)
        return "probing";
    if (source->next_begin)
        return pg_concat(pool, "in ", pg_history_roughly(pool, source->next_begin - overview->now));
    if (source->delay_s)
        return pg_concat(pool, "waits ", pg_history_roughly(pool, source->delay_s));
    if (source->blocked)
        return "blocked";
    PG_EACH (each, source->slurm_reasons)
        if (!pg_equal(each->reason, "None"))
            return pg_cut_to_width(pool, each->reason, pg_terminal_width() / 4);
    return overview->has_queue && overview->has_table ? "at once" : "?";
}

static const char *count_text(const struct pg_overview *overview, uint32_t pilots)
{
    return overview->has_queue ? pg_format(overview->pool, "%u", pilots) : "?";
}

static void print_clauses(struct pg_cli *cli, const char *name, pg_strings clauses)
{
    if (clauses.count)
        pg_cli_print(cli, "\n%s\n", cut(cli->pool, name, 0));
    PG_EACH (clause, clauses)
        pg_cli_print(cli, "  %s\n", cut(cli->pool, *clause, 2));
}

static const char *pilots_text(struct pg_pool *pool, uint32_t count)
{
    return pg_format(pool, "%u pilot%s", count, count == 1 ? "" : "s");
}

static void add_health_clauses(const struct pg_overview *overview, const struct pg_source *source,
                               pg_strings *clauses)
{
    struct pg_pool *pool = overview->pool;
    if (source->healths[PG_HEALTH_IDLE])
        PG_PUSH(pool, clauses,
                pg_format(pool, "has %s idle, for up to %s",
                          pilots_text(pool, source->healths[PG_HEALTH_IDLE]),
                          pg_history_roughly(pool, overview->now - source->idle_since)));
    if (source->expired)
        PG_PUSH(pool, clauses,
                pg_format(pool, "has %s whose credential has expired since the launch",
                          pilots_text(pool, source->expired)));
    if (!source->blocked)
        return;
    PG_PUSH(pool, clauses,
            pg_format(pool, "has %s blocked: job %s by %s",
                      pilots_text(pool, source->healths[PG_HEALTH_BLOCKED]), source->blocked->label,
                      source->blocked->reason));
    PG_PUSH(pool, clauses, pg_blocked_remedy(source->blocked));
}

/* Of the first so many sources. Every pause is shown, since it may have no pilot to its name. */
static void print_states(struct pg_cli *cli, const struct pg_overview *overview, size_t count)
{
    struct pg_pool *pool = cli->pool;
    for (size_t i = 0; i < count; i++) {
        const struct pg_source *source = overview->sources.items[i];
        pg_strings clauses = pg_source_state_clauses(pool, &source->state, overview->now);
        if (pg_source_is_full(source))
            PG_PUSH(pool, &clauses,
                    pg_format(pool, "is at MaxPilots=%" PRIu64 ", with %" PRIu64 " in the queue",
                              source->max_pilots, source->queued));
        add_health_clauses(overview, source, &clauses);
        print_clauses(cli,
                      pg_history_source(pool, source->profile, source->user_id, source->captures),
                      clauses);
    }
    PG_EACH (pause, overview->table.pauses) {
        const char *clause = pg_pause_clause(pool, pause);
        print_clauses(cli, pg_pause_scope(pool, pause), (pg_strings){&clause, 1, 1});
    }
}

static void print_sources(struct pg_cli *cli, const struct pg_overview *overview, size_t most)
{
    struct pg_pool *pool = cli->pool;
    struct pg_table table = {.pool = pool, .alignment = "<>><<<", .width = pg_terminal_width()};
    size_t count = most && most < overview->sources.count ? most : overview->sources.count;
    pg_table_titles(&table, "SOURCE,RUN,WAIT,LAST-SUCCESS,LAST-REASON,NEXT");
    for (size_t i = 0; i < count; i++) {
        const struct pg_source *source = overview->sources.items[i];
        time_t success = source->starts[0].time;
        enum pg_colour colour = pg_source_is_failing(source) ? PG_RED : PG_PLAIN;
        pg_table_add(&table, PG_PLAIN, "%s",
                     pg_history_source(pool, source->profile, source->user_id, source->captures));
        pg_table_add(&table, PG_PLAIN, "%s", count_text(overview, source->running));
        pg_table_add(&table, PG_PLAIN, "%s", count_text(overview, source->waiting));
        pg_table_add(
            &table, PG_PLAIN, "%s",
            success ? pg_concat(pool, pg_history_roughly(pool, overview->now - success), " ago")
                    : "-");
        pg_table_add(&table, colour, "%s", *source->reason ? source->reason : "-");
        pg_table_add(&table,
                     source->delay_s || source->next_begin || source->state.pause || source->blocked
                         ? PG_RED
                         : PG_PLAIN,
                     "%s", next_attempt(overview, source));
    }
    const char *none = overview->has_journal
                           ? "No pilots.\n"
                           : "No pilots in the queue, nor in accounting if the cluster has that.\n";
    if (!overview->has_queue)
        none = "The queue cannot be read, so its pilots are not known.\n";
    pg_cli_print(cli, "\n%s", count ? pg_table_text(&table) : none);
    if (count < overview->sources.count)
        pg_cli_print(cli, "and %zu more; --top 0 shows all\n", overview->sources.count - count);
    print_states(cli, overview, count);
}

static const char *message_of(const struct pg_journal_entry *entry)
{
    PG_EACH (finding, entry->findings)
        if (pg_equal(finding->reason->name, entry->reason))
            return finding->message;
    return NULL;
}

static const char *subject_of(struct pg_pool *pool, const struct pg_journal_entry *entry)
{
    if (entry->event == PG_EVENT_SUBMIT)
        return pg_format(pool, "a submission of %s's", pg_history_user(pool, entry->user_id));
    const char *job = entry->array_task ? entry->array_task : pg_format(pool, "%u", entry->job_id);
    const char *part = entry->event == PG_EVENT_STEP ? "a step of " : "";
    return pg_format(pool, "%sjob %s%s%s", entry->event == PG_EVENT_UPDATE ? "an update of " : part,
                     job, entry->node ? " on " : "", entry->node ? entry->node : "");
}

static bool has_states_to_tell(const struct pg_overview *overview)
{
    PG_EACH (source, overview->sources)
        if ((*source)->state.next_probe || (*source)->state.avoided.count ||
            pg_source_is_full(*source) || (*source)->blocked || (*source)->idle_since ||
            (*source)->expired)
            return true;
    return overview->table.pauses.count;
}

static void print_events(struct pg_cli *cli, const struct pg_overview *overview)
{
    static const char *const verbs[PG_OUTCOME_COUNT] = {"started", "refused", "would be refused",
                                                        "ended early", "failed"};
    struct pg_pool *pool = cli->pool;
    if (overview->events.count)
        pg_cli_print(cli, "\n%s\n", pg_paint(pool, PG_BOLD, "LATEST"));
    /* On a terminal, the older half gives its lines to the states, to keep to one screen. */
    size_t first =
        pg_terminal_width() && has_states_to_tell(overview) ? overview->events.count / 2 : 0;
    for (size_t i = first; i < overview->events.count; i++) {
        const struct pg_journal_entry *entry = &overview->events.items[i];
        const char *message = message_of(entry);
        const char *line = pg_format(
            pool, "%s  %s %s%s%s", pg_history_time(pool, entry->time) + strlen("2026-"),
            subject_of(pool, entry),
            pg_equal(entry->reason, pg_reasons[PG_IDLE].name) ? "ended" : verbs[entry->outcome],
            entry->reason ? ": " : "", entry->reason ? entry->reason : "");
        pg_cli_print(cli, "%s\n", cut(pool, line, 0));
        if (message)
            pg_cli_print(cli, "  %s\n", cut(pool, message, 2));
    }
}

void pg_overview_print(struct pg_cli *cli, const struct pg_overview *overview, size_t most_sources)
{
    print_parts(cli, overview);
    print_sources(cli, overview, most_sources);
    print_events(cli, overview);
}

static json_t *count_json(const struct pg_overview *overview, uint32_t pilots)
{
    return overview->has_queue ? json_integer(pilots) : json_null();
}

static json_t *resubmit_json(const struct pg_cli *cli, const struct pg_overview *overview,
                             const struct pg_source *source)
{
    struct pg_source_state state = source->state;
    if (source->blocked)
        return pg_resubmit_json(cli, "mend", 0, pg_healths[PG_HEALTH_BLOCKED].word, "source");
    if (pg_source_is_full(source))
        return pg_resubmit_json(cli, "later", 0, pg_reasons[PG_TOO_MANY_PILOTS].name, "source");
    if (state.is_unknown)
        state.delayed_until = source->next_begin;
    bool has_failed =
        *source->reason && pg_source_is_failing(source) && !source->starts[0].would_be_refused;
    return pg_resubmit_after(cli, &state, has_failed ? source->reason : NULL, overview->now);
}

static void add_healths_json(const struct pg_overview *overview, const struct pg_source *source,
                             json_t *object)
{
    json_t *reasons = overview->has_queue ? json_object() : json_null();
    PG_EACH (each, source->slurm_reasons)
        json_object_set_new(reasons, each->reason, json_integer(each->count));
    json_object_set_new(object, "idle", count_json(overview, source->healths[PG_HEALTH_IDLE]));
    json_object_set_new(object, "expired", count_json(overview, source->expired));
    json_object_set_new(object, "blocked",
                        count_json(overview, source->healths[PG_HEALTH_BLOCKED]));
    json_object_set_new(object, "slurm_reasons", reasons);
}

static json_t *source_json(const struct pg_cli *cli, const struct pg_overview *overview,
                           const struct pg_source *source)
{
    json_t *object = json_pack(
        "{so so so so so so so so so so}", "profile", pg_cli_string(cli, source->profile), "user",
        pg_cli_string(cli, pg_history_user(cli->pool, source->user_id)), "captures",
        pg_cli_string(cli, source->captures), "running", count_json(overview, source->running),
        "waiting", count_json(overview, source->waiting), "last_success",
        pg_history_time_json(source->starts[0].time), "last_reason",
        pg_cli_string(cli, *source->reason ? source->reason : NULL), "last_trouble",
        pg_history_time_json(source->trouble_at), "next_attempt",
        pg_history_time_json(source->next_begin), "delay",
        overview->has_table ? json_integer(source->delay_s) : json_null());
    pg_source_state_add_json(cli, &source->state, object);
    json_object_set_new(object, "at_max_pilots", json_boolean(pg_source_is_full(source)));
    add_healths_json(overview, source, object);
    json_object_set_new(object, "resubmit", resubmit_json(cli, overview, source));
    return object;
}

static json_t *event_json(const struct pg_cli *cli, const struct pg_journal_entry *entry)
{
    return json_pack("{sI ss ss so so so so so}", "time", (json_int_t)entry->time, "event",
                     pg_event_names[entry->event], "outcome", pg_outcome_names[entry->outcome],
                     "job_id", entry->job_id ? json_integer(entry->job_id) : json_null(), "profile",
                     pg_cli_string(cli, entry->profile), "node", pg_cli_string(cli, entry->node),
                     "reason", pg_cli_string(cli, entry->reason), "message",
                     pg_cli_string(cli, message_of(entry)));
}

void pg_overview_add_json(struct pg_cli *cli, const struct pg_overview *overview)
{
    json_t *parts = json_object();
    json_t *sources = json_array();
    json_t *events = json_array();
    PG_EACH (part, overview->parts)
        json_object_set_new(parts, part->name,
                            json_pack("{ss ss}", "severity", pg_severity_name(part->severity),
                                      "message", part->text));
    PG_EACH (source, overview->sources)
        json_array_append_new(sources, source_json(cli, overview, *source));
    PG_EACH (entry, overview->events)
        json_array_append_new(events, event_json(cli, entry));
    json_object_set_new(cli->result, "parts", parts);
    json_object_set_new(cli->result, "sources", sources);
    json_object_set_new(cli->result, "pauses", pg_pauses_json(cli, &overview->table));
    json_object_set_new(cli->result, "events", events);
}
