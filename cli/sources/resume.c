/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard resume: ends the pauses of some sources. */

#include "cli/commands.h"
#include "cli/history/history.h"
#include "cli/sources/exchange.h"
#include "cli/sources/pause_view.h"
#include "cli/sources/scope.h"

static const struct pg_reason still_paused = {
    .name = "still-paused",
    .remedy = "A pause ends only as a whole: resume all that it names, then pause the rest anew."};

static void show_ended(struct pg_cli *cli, const struct pg_pause *scope,
                       const struct pg_backoff_lists *before)
{
    json_t *ended = json_array();
    json_object_set_new(cli->result, "resumed", ended);
    PG_EACH (pause, before->pauses) {
        if (!pg_scope_contains(scope, pause))
            continue;
        json_array_append_new(ended, pg_pause_json(cli, pause));
        pg_cli_print(cli, "%s: no longer paused by %s\n", pg_pause_scope(cli->pool, pause),
                     pg_printable(cli->pool, pause->by));
    }
    if (!json_array_size(ended))
        pg_cli_print(cli, "%s: no such pause\n", pg_pause_scope(cli->pool, scope));
}

static void show_remaining(struct pg_cli *cli, const struct pg_pause *scope,
                           const struct pg_backoff_lists *after)
{
    struct pg_pool *pool = cli->pool;
    json_t *remaining = json_array();
    json_object_set_new(cli->result, "still_paused", remaining);
    PG_EACH (pause, after->pauses) {
        if (!pg_scope_overlaps(pool, scope, pause))
            continue;
        json_array_append_new(remaining, pg_pause_json(cli, pause));
        pg_cli_report(cli, &(struct pg_finding){
                               .reason = &still_paused,
                               .severity = pause->is_idle ? PG_WARNING : PG_ERROR,
                               .message = pg_format(pool, "a wider pause still holds: %s: %s",
                                                    pg_pause_scope(pool, pause),
                                                    pg_pause_clause(pool, pause)),
                               .remedy = still_paused.remedy});
    }
}

static bool verify(struct pg_cli *cli, const char *data_dir, const struct pg_pause *scope,
                   const struct pg_backoff_lists *after)
{
    PG_EACH (pause, after->pauses)
        if (pg_scope_contains(scope, pause))
            return pg_cli_fail(
                cli, "slurmctld took the request, but its table in %s still has %s %s", data_dir,
                pg_pause_scope(cli->pool, pause), pg_pause_clause(cli->pool, pause));
    return true;
}

static void run(struct pg_cli *cli)
{
    struct pg_status_request request = {.action = PG_RESUME};
    struct pg_status before;
    struct pg_status after;
    pg_strings errors = {0};
    const struct pg_config *config = pg_history_config(cli, &errors);
    if (!config || !pg_exchange_read(cli, config->data_dir, &before) ||
        !pg_scope_read(cli, config, &before.table, &request.pause) ||
        !pg_exchange_ask(cli, config->data_dir, &request) ||
        !pg_exchange_await(cli, config->data_dir) ||
        !pg_exchange_read(cli, config->data_dir, &after) ||
        !verify(cli, config->data_dir, &request.pause, &after.table))
        return;
    show_ended(cli, &request.pause, &before.table);
    show_remaining(cli, &request.pause, &after.table);
}

const struct pg_command pg_command_resume = {
    .name = "resume",
    .arguments = "PROFILE",
    .summary = "End a profile's pauses, and let its pilots start again",
    .options =
        (const struct pg_option[]){
            {"user", "USER", "Only the pauses that name this user"},
            {"capture", "KEY=VALUE", "Only those that name this capture; may be repeated"},
            {0},
        },
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
