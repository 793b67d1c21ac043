/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/history/history.h"

#include <errno.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "os/accounts.h"
#include "os/worker.h"
#include "store/fileset.h"

#define SACCTMGR_WAIT_MS (10 * PG_SECOND)
#define STALE_AFTER_S 30 /* six times the controller's interval */

struct pg_config *pg_history_config(struct pg_cli *cli, pg_strings *errors)
{
    if (!pg_cli_config_answers(cli))
        return NULL;
    const char *path = pg_cli_config_path(cli);
    if (pg_cli_option(cli, "config") && access(path, R_OK) < 0) {
        pg_cli_fail(cli, "cannot read %s: %s", path, strerror(errno));
        return NULL;
    }
    struct pg_fileset *sources = pg_fileset_create(cli->pool, (struct pg_trust){.anyone = true});
    struct pg_config *config = pg_config_parse(cli->pool, &sources->reader, path, errors);
    return pg_cli_path_answers(cli, config->data_dir) ? config : NULL;
}

const char *pg_history_folder(struct pg_cli *cli)
{
    pg_strings errors = {0};
    const struct pg_config *config = pg_history_config(cli, &errors);
    return config ? config->data_dir : NULL;
}

const char *pg_history_staleness(struct pg_pool *pool, time_t saved_at)
{
    time_t age = time(NULL) - saved_at;
    if (age <= STALE_AFTER_S)
        return NULL;
    return pg_format(pool, "slurmctld last saved its figures %s ago",
                     pg_format_duration(pool, age * PG_SECOND));
}

const char *pg_history_advice(struct pg_pool *pool, const struct pg_error *error)
{
    const char *advice = "";
    if (error->number == EACCES)
        advice = "; run this as root or SlurmUser";
    else if (error->number == ENOENT)
        advice = "; slurmctld writes it, so run this on the controller once the plugin is in use";
    return pg_format(pool, "%s%s", error->message, advice);
}

bool pg_history_is_operator(struct pg_pool *pool)
{
    struct pg_program program = {
        .argv = pg_split(pool, "/usr/bin/env sacctmgr -nP show user format=AdminLevel", ' '),
        .most_bytes = PG_MIB,
        .deadline = pg_deadline_in(SACCTMGR_WAIT_MS)};
    PG_PUSH(pool, &program.argv, pg_concat(pool, "name=", pg_history_user(pool, geteuid())));
    for (char **variable = environ; *variable; variable++)
        PG_PUSH(pool, &program.environment, *variable);
    int status;
    struct pg_error ignored;
    const char *level = pg_worker_run_program(pool, &program, &status, &ignored);
    return pg_after(level, "Operator") || pg_after(level, "Administrator");
}

bool pg_history_user_option(struct pg_cli *cli, uint32_t *user_id)
{
    const char *name = pg_cli_option(cli, "user");
    struct pg_user user = {.uid = PG_ANY_USER};
    struct pg_error error;
    if (name && !pg_user_find(cli->pool, name, &user, &error))
        return pg_cli_fail(cli, "%s", error.message);
    *user_id = user.uid;
    return true;
}

json_t *pg_history_time_json(time_t time)
{
    return time ? json_integer(time) : json_null();
}

const char *pg_history_roughly(struct pg_pool *pool, time_t seconds)
{
    const char *text = pg_format_duration(pool, (seconds > 1 ? seconds : 1) * PG_SECOND);
    return pg_copy_bytes(pool, text, strcspn(text, " "));
}

const char *pg_history_user(struct pg_pool *pool, uint32_t user_id)
{
    const struct passwd *user = getpwuid(user_id);
    return user ? pg_printable(pool, user->pw_name) : pg_format(pool, "%u", user_id);
}

const char *pg_history_source(struct pg_pool *pool, const char *profile, uint32_t user_id,
                              const char *captures)
{
    return pg_format(pool, "%s %s%s%s", profile, pg_history_user(pool, user_id),
                     *captures ? " " : "", captures);
}

const char *pg_history_time(struct pg_pool *pool, time_t time)
{
    struct tm local;
    if (!localtime_r(&time, &local))
        return "never";
    return pg_format(pool, "%04d-%02d-%02d %02d:%02d:%02d", local.tm_year + 1900, local.tm_mon + 1,
                     local.tm_mday, local.tm_hour, local.tm_min, local.tm_sec);
}
