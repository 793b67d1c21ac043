/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard status: one screen of how the guard and each source fare. */

#include <signal.h>
#include <stdio.h>

#include "cli/commands.h"
#include "cli/history/history.h"
#include "cli/status/overview.h"

#define DEFAULT_TOP 5
#define CLEAR_SCREEN "\033[H\033[2J"

struct request {
    pg_millis span, interval;
    uint64_t top;
    uint32_t user_id;
};

static void show(struct pg_cli *cli, const struct request *request, bool clears)
{
    struct pg_overview overview;
    if (!pg_overview_gather(cli, time(NULL) - request->span / PG_SECOND, request->user_id,
                            &overview))
        return;
    PG_EACH (part, overview.parts)
        if (part->severity == PG_ERROR)
            cli->status = PG_CLI_FOUND;
    if (clears)
        pg_cli_print(cli, "%s", pg_terminal_width() ? CLEAR_SCREEN : "\n");
    if (cli->json)
        pg_overview_add_json(cli, &overview);
    else
        pg_overview_print(cli, &overview, request->top);
}

/* Until SIGINT or SIGTERM. */
static void watch(struct pg_cli *cli, const struct request *request)
{
    sigset_t endings;
    sigemptyset(&endings);
    sigaddset(&endings, SIGTERM);
    sigaddset(&endings, SIGINT);
    sigprocmask(SIG_BLOCK, &endings, NULL);
    struct timespec pause = {request->interval / PG_SECOND,
                             request->interval % PG_SECOND * 1000000};
    struct pg_pool *outer_pool = cli->pool;
    do {
        struct pg_pool pass_pool = {0};
        cli->pool = &pass_pool;
        cli->status = PG_CLI_FINE;
        show(cli, request, true);
        pg_cli_flush(cli);
        pg_pool_clear(&pass_pool);
        cli->pool = outer_pool;
    } while (cli->status != PG_CLI_FAILED && !ferror(stdout) &&
             sigtimedwait(&endings, NULL, &pause) < 0);
    cli->json = false; /* each pass has printed its own line */
}

static void run(struct pg_cli *cli)
{
    struct request request = {PG_DAY, 10 * PG_SECOND, DEFAULT_TOP, PG_ANY_USER};
    const char *top = pg_cli_option(cli, "top");
    if (!pg_cli_duration(cli, "since", &request.span) ||
        !pg_cli_duration(cli, "interval", &request.interval) ||
        !pg_history_user_option(cli, &request.user_id))
        return;
    if (top && !pg_parse_number(top, UINT32_MAX, &request.top))
        pg_cli_fail(cli, "--top takes a number of sources, not \"%s\"", top);
    else if (request.interval < PG_SECOND)
        pg_cli_fail(cli, "--interval must be 1s or more, since each pass loads the queue");
    else if (pg_cli_option(cli, "watch"))
        watch(cli, &request);
    else
        show(cli, &request, false);
}

const struct pg_command pg_command_status = {
    .name = "status",
    .summary = "Show on one screen how the guard and each source of pilots fare",
    .options =
        (const struct pg_option[]){
            {"watch", NULL, "Keep the screen up to date"},
            {"interval", "TIME", "Time between the passes of --watch (10s)"},
            {"since", "TIME", "How far back to look for successes and trouble (1d)"},
            {"user", "USER", "Only this user's sources"},
            {"top", "N", "Sources to show, failing ones first; 0 for all (5)"},
            {0},
        },
    .run = run,
};
