/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard backoff: the sources that fail or are paused, and a way to clear one. */

#include <inttypes.h>

#include "cli/commands.h"
#include "cli/history/history.h"
#include "cli/sources/clear.h"
#include "cli/sources/exchange.h"
#include "cli/sources/pause_view.h"
#include "cli/sources/state.h"
#include "cli/table.h"

static const struct pg_reason status_old = {
    .name = "status-old",
    .remedy = "See that slurmctld runs with the plugin, and that DataDir has room."};

struct failing {
    const struct pg_backoff_source *source;
    struct pg_source_state state;
};
typedef PG_LIST(struct failing) failing_sources;

/* One that succeeds elsewhere has no failures in a row, and may still keep off a node. */
static failing_sources find_failing(struct pg_pool *pool, const struct pg_backoff_lists *table)
{
    failing_sources found = {0};
    time_t now = time(NULL);
    PG_EACH (source, table->sources) {
        struct failing failing = {source, pg_source_state_of_row(pool, table, source, now)};
        if (source->forget_at > now && (source->failures || failing.state.avoided.count))
            PG_PUSH(pool, &found, failing);
    }
    return found;
}

static json_t *source_json(const struct pg_cli *cli, const struct failing *failing)
{
    const struct pg_backoff_source *source = failing->source;
    json_t *object = json_pack(
        "{ss so so so ss sI sI so so sI sI}", "id", pg_clear_short_id(cli->pool, source->id),
        "profile", pg_cli_string(cli, source->profile), "user",
        pg_cli_string(cli, pg_history_user(cli->pool, source->user_id)), "captures",
        pg_cli_string(cli, source->captures), "mode", source->observe ? "observe" : "enforce",
        "failures", (json_int_t)source->failures, "delay", (json_int_t)source->delay_s, "reason",
        pg_cli_string(cli, source->reason), "node", pg_cli_string(cli, source->node), "last_job",
        (json_int_t)source->failed_job, "last_time", (json_int_t)source->failed_at);
    pg_source_state_add_json(cli, &failing->state, object);
    return object;
}

static void add_row(struct pg_table *table, const struct failing *failing)
{
    struct pg_pool *pool = table->pool;
    const struct pg_backoff_source *source = failing->source;
    pg_table_add(table, PG_PLAIN, "%s", pg_clear_short_id(pool, source->id));
    pg_table_add(table, PG_PLAIN, "%s",
                 pg_history_source(pool, source->profile, source->user_id, source->captures));
    pg_table_add(table, PG_PLAIN, "%" PRIu32, source->failures);
    if (source->delay_s)
        pg_table_add(table, source->observe ? PG_YELLOW : PG_RED, "%s%s",
                     pg_format_duration(pool, source->delay_s * PG_SECOND),
                     source->observe ? " if enforced" : "");
    else
        pg_table_add(table, PG_PLAIN, "none yet");
    pg_table_add(table, PG_PLAIN, "%s, job %" PRIu32 " on %s", source->reason, source->failed_job,
                 source->node);
    pg_table_add(table, PG_PLAIN, "%s", pg_source_state_name(&failing->state));
}

static void print_states(struct pg_cli *cli, failing_sources failing,
                         const struct pg_backoff_lists *table)
{
    struct pg_pool *pool = cli->pool;
    PG_EACH (each, failing) {
        const struct pg_backoff_source *source = each->source;
        const char *name =
            pg_history_source(pool, source->profile, source->user_id, source->captures);
        pg_strings clauses = pg_source_state_clauses(pool, &each->state, time(NULL));
        if (clauses.count)
            pg_cli_print(cli, "\n%s\n  %s\n", pg_printable(pool, name),
                         pg_join(pool, clauses, "\n  "));
    }
    PG_EACH (pause, table->pauses)
        pg_cli_print(cli, "\n%s\n  %s\n", pg_pause_scope(pool, pause),
                     pg_pause_clause(pool, pause));
}

static void list(struct pg_cli *cli, const struct pg_status *status)
{
    struct pg_table table = {.pool = cli->pool, .alignment = "<<><<<"};
    failing_sources failing = find_failing(cli->pool, &status->table);
    json_t *sources = json_array();
    const char *staleness = pg_history_staleness(cli->pool, status->saved_at);
    if (staleness)
        pg_cli_report(cli, &(struct pg_finding){
                               .reason = &status_old,
                               .severity = PG_WARNING,
                               .message = pg_concat(cli->pool, "this table is old: ", staleness),
                               .remedy = status_old.remedy});
    json_object_set_new(cli->result, "saved_at", json_integer(status->saved_at));
    pg_table_titles(&table, "ID,SOURCE,FAILURES,DELAY,LAST,STATE");
    PG_EACH (source, failing) {
        add_row(&table, source);
        json_array_append_new(sources, source_json(cli, source));
    }
    json_object_set_new(cli->result, "sources", sources);
    json_object_set_new(cli->result, "pauses", pg_pauses_json(cli, &status->table));
    pg_cli_print(cli, "%s", failing.count ? pg_table_text(&table) : "No source is failing.\n");
    print_states(cli, failing, &status->table);
}

static bool forget(struct pg_cli *cli, const char *data_dir, const struct pg_status *status,
                   const char *which, json_t *cleared)
{
    failing_sources failing = find_failing(cli->pool, &status->table);
    PG_EACH (each, failing) {
        const struct pg_backoff_source *source = each->source;
        if (!pg_clear_means(cli->pool, which, source->profile, source->id))
            continue;
        if (!pg_exchange_ask(cli, data_dir, &(struct pg_status_request){.clear = source->id}))
            return false;
        json_array_append_new(cleared, source_json(cli, each));
        if (each->state.pause)
            pg_cli_print(cli, "%s stays %s\n", pg_pause_scope(cli->pool, each->state.pause),
                         pg_pause_clause(cli->pool, each->state.pause));
    }
    return pg_exchange_await(cli, data_dir);
}

static void clear(struct pg_cli *cli, const char *data_dir, const struct pg_status *status,
                  const char *which)
{
    json_t *cleared = json_array();
    json_t *released = json_array();
    json_object_set_new(cli->result, "cleared", cleared);
    json_object_set_new(cli->result, "released", released);
    pg_queue waiting = {0};
    struct pg_error error;
    bool has_queue = pg_clear_find_waiting(cli->pool, &status->table, which, &waiting, &error);
    if (!forget(cli, data_dir, status, which, cleared))
        return;
    if (!has_queue)
        pg_cli_fail(cli, "cannot tell which pilots were released: %s", error.message);
    pg_strings labels = pg_clear_await_release(cli, waiting);
    PG_EACH (label, labels)
        json_array_append_new(released, pg_cli_string(cli, *label));

    size_t sources = json_array_size(cleared);
    size_t pilots = labels.count;
    if (!sources && !pilots && !pg_equal(which, "all"))
        pg_cli_fail(cli, "no failing source has the id or profile \"%s\"; see `pilotguard backoff`",
                    which);
    else
        pg_cli_print(cli, "Cleared %zu source%s, and released %zu waiting pilot%s.\n", sources,
                     sources == 1 ? "" : "s", pilots, pilots == 1 ? "" : "s");
}

static void run(struct pg_cli *cli)
{
    const char *data_dir = pg_history_folder(cli);
    const char *which = pg_cli_option(cli, "clear");
    struct pg_status status;
    if (!data_dir || !pg_exchange_read(cli, data_dir, &status))
        return;
    if (which)
        clear(cli, data_dir, &status, which);
    else
        list(cli, &status);
}

const struct pg_command pg_command_backoff = {
    .name = "backoff",
    .summary = "List the sources that fail, avoid nodes or are paused, or clear one",
    .options =
        (const struct pg_option[]){
            {"clear", "ID|PROFILE|all",
             "Forget their failures and bad nodes, and release their pilots"},
            {0},
        },
    .run = run,
};
