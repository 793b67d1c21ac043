/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/state/state.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/path_lookup.h"
#include "checks/program.h"
#include "checks/state/arvados.h"
#include "checks/state/state_record.h"
#include "core/config_keys.h"
#include "os/file.h"
#include "os/worker.h"

#define MOST_BYTES PG_MIB

static void read_file(struct pg_check *check)
{
    const char *path = pg_path_resolve(check, check->launch->state_source);
    struct pg_file file;
    struct pg_error error;
    int number = pg_path_stat(check, path, &file.status);
    if (number == ENOENT)
        pg_path_report_missing(check, PG_STATE_UNKNOWN, path, NULL);
    else if (!pg_file_read(check->pool, path, MOST_BYTES, &file, &error))
        pg_path_blame_mount(
            check,
            pg_add_finding(check->pool, &check->findings, PG_STATE_UNKNOWN, "%s", error.message),
            path, number);
    else if (strlen(file.bytes) < file.length)
        pg_state_report_unknown(check, path, "holds a NUL byte");
    else
        pg_state_judge(check, pg_format(check->pool, "the record %s", path), file.bytes);
}

static void run_command(struct pg_check *check)
{
    struct pg_pool *pool = check->pool;
    const struct pg_launch *launch = check->launch;
    struct pg_program program = {.argv = pg_strings_copy(pool, launch->state_command),
                                 .environment = pg_program_site_environment(pool, launch),
                                 .most_bytes = MOST_BYTES,
                                 .deadline = launch->deadline};
    PG_PUSH(pool, &program.environment,
            pg_concat(pool, "PILOTGUARD_STATE_KEY=", launch->state_key));
    if (program.argv.count == 1)
        PG_PUSH(pool, &program.argv, launch->state_key);
    pg_strings shown = program.argv;
    if (pg_key_is_private(pg_key_named("StateSource", false), launch->profile))
        shown.count = 1; /* an argument may be a password */
    const char *command = pg_program_describe_command(pool, shown);
    if (*launch->state_key == '-') {
        pg_state_report_unknown(check, command,
                                "was not run: it could take the record's id for an option");
        return;
    }
    if (!pg_check_enter_job(check))
        return;

    int status;
    struct pg_error error;
    pg_check_awaits(check, "%s", command);
    const char *output = pg_worker_run_program(pool, &program, &status, &error);
    if (!output)
        pg_add_finding(pool, &check->findings,
                       error.number == ETIMEDOUT ? PG_CHECK_TIMEOUT : PG_STATE_UNKNOWN, "%s",
                       error.message);
    else if (status != 0)
        pg_state_report_unknown(check, command, pg_program_describe_end(pool, status));
    else
        pg_state_judge(check, pg_format(pool, "the record from %s", command), output);
}

void pg_check_state(struct pg_check *check)
{
    if (check->launch->profile->state == PG_STATE_FILE)
        read_file(check);
    else if (check->launch->profile->state == PG_STATE_COMMAND)
        run_command(check);
}

bool pg_state_probe(struct pg_pool *pool, const struct pg_profile *profile, pg_deadline deadline,
                    struct pg_error *error)
{
    if (profile->state == PG_STATE_NONE)
        return true;
    if (profile->state == PG_STATE_ARVADOS)
        return pg_arvados_probe(pool, profile, deadline, error);

    const char *source = profile->state_source;
    size_t fixed = strcspn(source, profile->state == PG_STATE_COMMAND ? "{ \t" : "{");
    const char *path = pg_copy_bytes(pool, source, fixed);
    if (profile->state == PG_STATE_FILE || source[fixed] == '{')
        path = pg_path_folder(pool, path);
    return access(path, X_OK) == 0 || pg_fail_errno(pool, error, "cannot use %s", path);
}
