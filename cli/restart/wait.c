/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard wait: one step of an ordered restart, for hooks and init containers. */

#include "cli/commands.h"
#include "cli/restart/steps.h"

static const struct pg_option options[] = {
    {"timeout", "TIME", "Give up after this long (5m)"},
    {"nodes", "HOSTLIST", "The nodes that must be there (default: all that are in service)"},
    {"since", "SECONDS", "Count only daemons started at or after this `date +%s`"},
    {0},
};

static const struct {
    const char *name;
    bool (*take)(const struct pg_steps *steps);
} waits[] = {
    {"state", pg_step_check_state},
    {"controller", pg_step_await_controller},
    {"nodes", pg_step_await_nodes},
    {"placement", pg_step_await_placement},
};

static void run(struct pg_cli *cli)
{
    struct pg_steps steps;
    const char *since = pg_cli_option(cli, "since");
    uint64_t time = 0;
    if (!pg_steps_begin(cli, &steps))
        return;
    if (since && !pg_parse_number(since, INT64_MAX, &time)) {
        pg_cli_fail(cli, "--since takes seconds since the epoch, not \"%s\"", since);
        return;
    }
    steps.since = (pg_unix_time)time;

    for (size_t i = 0; i < PG_COUNT(waits); i++) {
        if (pg_equal(waits[i].name, cli->arguments.items[0])) {
            if (waits[i].take(&steps))
                pg_cli_print(cli, "Ready.\n");
            return;
        }
    }
    pg_cli_fail(cli, "wait takes %s, not \"%s\"", cli->command->arguments, cli->arguments.items[0]);
}

const struct pg_command pg_command_wait = {
    .name = "wait",
    .arguments = "state|controller|nodes|placement",
    .summary = "Take one step of an ordered restart: its preflight or one of its waits",
    .options = options,
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
