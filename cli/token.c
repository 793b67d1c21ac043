/* SPDX-License-Identifier: GPL-2.0-or-later */
/* pilotguard token: would HTCondor use this file or folder? */
#include <unistd.h>

#include "checks/token/token.h"
#include "cli/commands.h"
#include "cli/table.h"

#define SEARCH_TIME_MS (10 * PG_SECOND)

static pg_strings list_option(const struct pg_cli *cli, const char *name)
{
    pg_strings values = pg_pairs_get_all(cli->pool, cli->options, name);
    return pg_split(cli->pool, pg_join(cli->pool, values, ","), ',');
}

static const char *describe_expiry(struct pg_pool *pool, const struct pg_jwt *jwt, time_t now)
{
    if (jwt->exp.kind != PG_TIME_GIVEN)
        return jwt->exp.kind == PG_TIME_ABSENT ? "unlimited" : "unknown";
    pg_millis left = pg_idtoken_life_left(jwt, now);
    return left > 0 ? pg_format_duration(pool, left) : "none";
}

static void print_token(const struct pg_cli *cli, const struct pg_idtoken *token, time_t now)
{
    const struct pg_jwt *jwt = &token->jwt;
    const struct pg_pair rows[] = {
        {"Token", pg_format(cli->pool, "%s, line %zu", token->file, token->line)},
        {"Subject", jwt->sub},
        {"Issuer", jwt->iss},
        {"Key id", jwt->kid},
        {"Scopes", pg_empty(jwt->scope) ? "not limited" : jwt->scope},
        {"Time left", describe_expiry(cli->pool, jwt, now)},
    };
    struct pg_table table = {.pool = cli->pool, .alignment = "<<"};
    for (size_t i = 0; i < PG_COUNT(rows); i++) {
        pg_table_add(&table, PG_BOLD, "%s", rows[i].key);
        pg_table_add(&table, PG_PLAIN, "%s", rows[i].value);
    }
    pg_cli_print(cli, "%s", pg_table_text(&table));
}

static json_t *time_json(struct pg_jwt_time time)
{
    return time.kind == PG_TIME_GIVEN ? json_integer(time.seconds) : json_null();
}

static json_t *token_json(const struct pg_cli *cli, const struct pg_idtoken *token, time_t now)
{
    const struct pg_jwt *jwt = &token->jwt;
    json_t *scopes = pg_cli_strings(cli, pg_split(cli->pool, jwt->scope, ' '));
    struct pg_jwt_time left = {.kind = jwt->exp.kind,
                               .seconds = pg_idtoken_life_left(jwt, now) / PG_SECOND};
    return json_pack("{so sI so so so so so so so so}", "path", pg_cli_string(cli, token->file),
                     "line", (json_int_t)token->line, "subject", pg_cli_string(cli, jwt->sub),
                     "issuer", pg_cli_string(cli, jwt->iss), "key_id", pg_cli_string(cli, jwt->kid),
                     "id", pg_cli_string(cli, jwt->jti), "scopes", scopes, "issued_at",
                     time_json(jwt->iat), "expires_at", time_json(jwt->exp), "seconds_left",
                     time_json(left));
}

static struct pg_job this_job(struct pg_pool *pool)
{
    struct pg_job job = pg_job_unset();
    for (char **variable = environ; *variable; variable++)
        PG_PUSH(pool, &job.environment, *variable);
    return job;
}

static void run(struct pg_cli *cli)
{
    struct pg_profile profile = {.token_issuer = list_option(cli, "issuer"),
                                 .token_key_id = list_option(cli, "key-id"),
                                 .token_access = pg_cli_option(cli, "strict") ? PG_ACCESS_STRICT
                                                                              : PG_ACCESS_READABLE};
    if (!pg_cli_duration(cli, "min-life", &profile.token_min_life) ||
        !pg_cli_path_answers(cli, cli->arguments.items[0]))
        return;
    const struct pg_job job = this_job(cli->pool);
    const struct pg_launch launch = {.profile = &profile,
                                     .job = &job,
                                     .user = {.uid = getuid()},
                                     .node = "this machine",
                                     .now = time(NULL),
                                     .deadline = pg_deadline_in(SEARCH_TIME_MS)};
    struct pg_check check = {.pool = cli->pool, .launch = &launch, .channel = -1};

    const struct pg_idtoken *token = pg_token_judge(&check, cli->arguments.items[0]);
    if (token)
        print_token(cli, token, launch.now);
    json_object_set_new(cli->result, "token",
                        token ? token_json(cli, token, launch.now) : json_null());
    PG_EACH (finding, check.findings)
        pg_cli_report(cli, finding);
    if (cli->status == PG_CLI_FINE)
        pg_cli_print(cli, "The token looks usable. Only its pool can verify the signature.\n");
}

const struct pg_command pg_command_token = {
    .name = "token",
    .arguments = "FILE | FOLDER | env:NAME",
    .summary = "Say whether HTCondor would use an IDTOKEN",
    .options =
        (const struct pg_option[]){
            {"issuer", "NAME,...", "The pool's trust domain"},
            {"key-id", "NAME,...", "The signing keys that the pool holds"},
            {"min-life", "TIME", "Fail if the token has less life left"},
            {"strict", NULL, "Fail on an owner or mode that HTCondor would not accept"},
            {0},
        },
    .least_arguments = 1,
    .most_arguments = 1,
    .run = run,
};
