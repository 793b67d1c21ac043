/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/cli.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/path.h"
#include "cli/dead_mount.h"
#include "cli/table.h"
#include "core/job.h"
#include "slurm/client/plugstack.h"
#include "slurm/client/slurm_conf.h"
#include "store/config_load.h"
#include "store/fileset.h"

#define SHORTEST_WAIT_MS (2 * PG_SECOND)

static const struct pg_reason command_failed = {
    .name = "command-failed", .remedy = "Correct what the message names, and run it again."};

const char *pg_cli_option(const struct pg_cli *cli, const char *name)
{
    pg_strings values = pg_pairs_get_all(cli->pool, cli->options, name);
    return values.count ? values.items[values.count - 1] : NULL;
}

bool pg_cli_duration(struct pg_cli *cli, const char *name, pg_millis *duration)
{
    const char *value = pg_cli_option(cli, name);
    return !value || pg_parse_duration(value, duration) ||
           pg_cli_fail(cli, "--%s takes a time such as 90s, 10m or 7d, not \"%s\"", name, value);
}

/* The config= that plugstack.conf gives the node plugin, or NULL. */
static const char *node_config_path(struct pg_pool *pool, const char *folder)
{
    pg_plugstack lines = {0};
    struct pg_error ignored;
    pg_plugstack_read(pool, pg_path_join(pool, folder, "plugstack.conf"), &lines, &ignored);
    PG_EACH (line, lines)
        if (line->plugin && pg_equal(pg_path_name(line->plugin), "spank_pilotguard.so"))
            return pg_env_get(line->arguments, "config");
    return NULL;
}

const char *pg_cli_config_path(const struct pg_cli *cli)
{
    const char *path = pg_cli_option(cli, "config");
    if (path)
        return path;
    const char *folder = pg_path_folder(cli->pool, pg_slurm_conf_path());
    path = pg_path_join(cli->pool, folder, "pilotguard.conf");
    const char *elsewhere = access(path, F_OK) < 0 ? node_config_path(cli->pool, folder) : NULL;
    return elsewhere ? elsewhere : path;
}

pg_millis pg_cli_timeout(const struct pg_config *config)
{
    pg_millis timeout = config ? config->launch_timeout : PG_DEFAULT_LAUNCH_TIMEOUT_MS;
    return timeout > SHORTEST_WAIT_MS ? timeout : SHORTEST_WAIT_MS;
}

static void read_config(struct pg_pool *pool, void *context)
{
    pg_strings errors = {0};
    struct pg_fileset *sources = pg_fileset_create(pool, (struct pg_trust){.anyone = true});
    pg_config_parse(pool, &sources->reader, pg_cli_config_path(context), &errors);
}

bool pg_cli_config_answers(struct pg_cli *cli)
{
    const char *named = pg_cli_option(cli, "config");
    const struct pg_mount_watch watch = {
        pg_format(cli->pool, "%s, or a file that it includes,", named ? named : "pilotguard.conf"),
        .timeout = pg_cli_timeout(NULL)};
    struct pg_error error;
    return pg_mount_try(cli->pool, &watch, read_config, cli, &error) ||
           pg_cli_fail(cli, "%s", error.message);
}

bool pg_cli_path_answers(struct pg_cli *cli, const char *path)
{
    const struct pg_mount_watch watch = {path, path, pg_cli_timeout(NULL)};
    struct pg_error error;
    return pg_mount_answers(cli->pool, &watch, &error) || pg_cli_fail(cli, "%s", error.message);
}

const struct pg_config *pg_cli_config(struct pg_cli *cli)
{
    if (!pg_cli_config_answers(cli))
        return NULL;
    const char *path = pg_cli_config_path(cli);
    if (!pg_cli_option(cli, "config") && access(path, F_OK) < 0 && errno == ENOENT)
        return pg_config_default(cli->pool);

    pg_strings errors = {0};
    struct pg_fileset *sources = pg_fileset_create(cli->pool, (struct pg_trust){.anyone = true});
    struct pg_config *config = pg_config_parse(cli->pool, &sources->reader, path, &errors);
    PG_EACH (error, errors)
        pg_cli_fail(cli, "%s", *error);
    if (errors.count)
        return NULL;

    pg_strings unknown = {0};
    PG_EACH (profile, config->profiles)
        pg_accounts_resolve(cli->pool, profile, &unknown);
    return config;
}

void pg_cli_print(const struct pg_cli *cli, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!cli->json)
        vprintf(format, arguments);
    va_end(arguments);
}

json_t *pg_cli_string(const struct pg_cli *cli, const char *text)
{
    if (!text)
        return json_null();
    json_t *string = json_string(text);
    return string ? string : json_string(pg_printable(cli->pool, text));
}

json_t *pg_cli_strings(const struct pg_cli *cli, pg_strings strings)
{
    json_t *array = json_array();
    PG_EACH (string, strings)
        json_array_append_new(array, pg_cli_string(cli, *string));
    return array;
}

static json_t *add_finding(struct pg_cli *cli, const struct pg_finding *finding)
{
    const char *message = finding->detail
                              ? pg_format(cli->pool, "%s. %s", finding->message, finding->detail)
                              : finding->message;
    json_t *object =
        json_pack("{ss ss so so}", "reason", finding->reason->name, "severity",
                  pg_severity_name(finding->severity), "message", pg_cli_string(cli, message),
                  "remedy", pg_cli_string(cli, finding->remedy));
    json_array_append_new(json_object_get(cli->result, "findings"), object);
    return object;
}

json_t *pg_cli_report(struct pg_cli *cli, const struct pg_finding *finding)
{
    static const enum pg_colour colours[] = {
        [PG_INFO] = PG_PLAIN, [PG_WARNING] = PG_YELLOW, [PG_ERROR] = PG_RED};
    const char *severity = pg_severity_name(finding->severity);
    pg_cli_print(cli, "%s: %s: %s\n", pg_paint(cli->pool, colours[finding->severity], severity),
                 finding->reason->name, finding->message);
    if (finding->detail)
        pg_cli_print(cli, "  %s\n", finding->detail);
    if (!pg_empty(finding->remedy))
        pg_cli_print(cli, "  %s\n", finding->remedy);

    if (finding->severity == PG_ERROR && cli->status == PG_CLI_FINE)
        cli->status = PG_CLI_FOUND;
    return add_finding(cli, finding);
}

void pg_cli_find(struct pg_cli *cli, const struct pg_reason *reason, enum pg_severity severity,
                 const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = pg_printable(cli->pool, pg_vformat(cli->pool, format, arguments));
    va_end(arguments);
    pg_cli_report(cli, &(struct pg_finding){reason, severity, message, .remedy = reason->remedy});
}

bool pg_cli_fail(struct pg_cli *cli, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = pg_printable(cli->pool, pg_vformat(cli->pool, format, arguments));
    va_end(arguments);

    fflush(stdout);
    pg_cli_log(PG_LOG_ERROR, message);
    add_finding(cli, &(struct pg_finding){.reason = &command_failed,
                                          .severity = PG_ERROR,
                                          .message = message,
                                          .remedy = command_failed.remedy});
    cli->status = PG_CLI_FAILED;
    return false;
}

void pg_cli_flush(struct pg_cli *cli)
{
    if (cli->json && cli->result) {
        json_object_set_new(cli->result, "ok", json_boolean(cli->status == PG_CLI_FINE));
        json_dumpf(cli->result, stdout, JSON_COMPACT | JSON_ENSURE_ASCII);
        putchar('\n');
    }
    fflush(stdout);
    json_decref(cli->result);
    cli->result = json_pack("{sb s[]}", "ok", true, "findings");
}

void pg_cli_log(enum pg_log_level level, const char *line)
{
    if (level <= PG_LOG_INFO)
        fprintf(stderr, "pilotguard: %s\n", line);
}
