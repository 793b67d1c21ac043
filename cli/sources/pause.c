/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard pause: keeps some sources' queued and new pilots from starting. */

#include <stdlib.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/history/history.h"
#include "cli/sources/exchange.h"
#include "cli/sources/pause_view.h"
#include "cli/sources/scope.h"

#define LONGEST_PAUSE_MS (365 * PG_DAY)

static const struct pg_reason not_enforced = {
    .name = "not-enforced", .remedy = "The pause takes effect once the profile has Mode=enforce."};

/* Under sudo, "root" would tell a pilot's owner nothing of whom to ask. */
static const char *operator_name(struct pg_pool *pool)
{
    const char *name = getenv("SUDO_USER");
    return pg_empty(name) ? pg_history_user(pool, getuid()) : name;
}

static bool read_terms(struct pg_cli *cli, struct pg_pause *pause)
{
    const char *reason = pg_cli_option(cli, "reason");
    pg_millis length = 0;
    if (!pg_cli_duration(cli, "for", &length))
        return false;
    if (pg_cli_option(cli, "for") && (length < PG_SECOND || length > LONGEST_PAUSE_MS))
        return pg_cli_fail(cli, "--for takes from 1s to 365d; without it, a pause lasts until "
                                "`pilotguard resume`");
    pause->since = time(NULL);
    pause->until = length ? pause->since + length / PG_SECOND : 0;
    return pg_scope_set_text(cli, "--reason", reason ? reason : "", pause->reason,
                             sizeof pause->reason) &&
           pg_scope_set_text(cli, "your name", operator_name(cli->pool), pause->by,
                             sizeof pause->by);
}

/* The controller does not answer, but saves its table before it removes the request. */
static bool verify(struct pg_cli *cli, const char *data_dir, const struct pg_pause *asked)
{
    struct pg_status status;
    if (!pg_exchange_read(cli, data_dir, &status))
        return false;
    PG_EACH (held, status.table.pauses)
        if (pg_scope_contains(asked, held) && pg_scope_contains(held, asked) &&
            held->since >= asked->since)
            return true;
    if (status.table.pauses.count == PG_MOST_PAUSES)
        return pg_cli_fail(cli,
                           "nothing was paused, since slurmctld holds %d pauses already; resume "
                           "some, and pause their whole profile or user instead",
                           PG_MOST_PAUSES);
    return (asked->until && asked->until <= time(NULL)) ||
           pg_cli_fail(cli,
                       "slurmctld took the request, but its table in %s lacks the pause; is "
                       "that disk full?",
                       data_dir);
}

static void show(struct pg_cli *cli, const struct pg_pause *pause, const struct pg_profile *profile)
{
    json_object_set_new(cli->result, "pause", pg_pause_json(cli, pause));
    pg_cli_print(cli, "%s: %s\n", pg_pause_scope(cli->pool, pause),
                 pg_pause_clause(cli->pool, pause));
    if (!pause->is_idle) {
        pg_cli_print(cli, "Queued and new pilots wait. Those that run are left alone.\n");
        return;
    }
    pg_cli_report(cli, &(struct pg_finding){
                           .reason = &not_enforced,
                           .severity = PG_WARNING,
                           .message = pg_format(cli->pool,
                                                "profile \"%s\" has Mode=%s, so no pilot will wait",
                                                profile->name, pg_mode_name(profile->mode)),
                           .remedy = not_enforced.remedy});
}

static void run(struct pg_cli *cli)
{
    struct pg_status_request request = {.action = PG_PAUSE};
    struct pg_pause *pause = &request.pause;
    struct pg_status status;
    pg_strings errors = {0};
    const struct pg_config *config = pg_history_config(cli, &errors);
    if (!config || !read_terms(cli, pause) || !pg_exchange_read(cli, config->data_dir, &status))
        return;
    if (errors.count) {
        pg_cli_fail(cli, "cannot tell the profiles, so nothing was paused: %s", errors.items[0]);
        return;
    }
    if (!pg_scope_read(cli, config, &(struct pg_backoff_lists){0}, pause))
        return;
    const struct pg_profile *profile = pg_config_profile(config, pause->profile);
    pause->hold_s = (uint32_t)(profile->backoff_max / PG_SECOND);
    pause->is_idle = profile->mode != PG_MODE_ENFORCE;
    if (pg_exchange_ask(cli, config->data_dir, &request) &&
        pg_exchange_await(cli, config->data_dir) && verify(cli, config->data_dir, pause))
        show(cli, pause, profile);
}

const struct pg_command pg_command_pause = {
    .name = "pause",
    .arguments = "PROFILE",
    .summary = "Keep a profile's queued and new pilots from starting",
    .options =
        (const struct pg_option[]){
            {"user", "USER", "Only this user's"},
            {"capture", "KEY=VALUE",
             "Only those with this capture, such as site=STFC; may be repeated"},
            {"for", "TIME", "End the pause after this long, such as 2h (at resume)"},
            {"reason", "TEXT", "Why; whoever can see the pilots can read it"},
            {0},
        },
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
