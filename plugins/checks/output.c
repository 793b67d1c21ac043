/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Can Slurm open the job's standard files as its user, and enter its working folder? */
#include <errno.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/path_lookup.h"
#include "checks/room.h"
#include "core/output_name.h"

static struct pg_output_name name_of(struct pg_check *check, const char *pattern)
{
    const struct pg_launch *launch = check->launch;
    struct utsname host;
    uname(&host);
    struct pg_output_context context = {
        .slurm_release = launch->slurm_release,
        .job = launch->job,
        .array_task = launch->array_task,
        .user = launch->user.name,
        .host = pg_copy_bytes(check->pool, host.nodename, strcspn(host.nodename, ".")),
        .node = launch->node,
        .restarts = launch->restart_count};
    return pg_output_name(check->pool, &context, pattern);
}

/* Returns 0 or an errno. */
static int try_access(struct pg_check *check, const char *path, int how, struct stat *status)
{
    int number = pg_path_stat(check, path, status);
    return number == 0 && access(path, how) < 0 ? errno : number;
}

static void report(struct pg_check *check, const char *verb, const char *path, int number)
{
    if (number == ENOENT)
        pg_path_report_missing(check, PG_OUTPUT_UNWRITABLE, path, NULL);
    else if (number)
        pg_path_report_unusable(check, PG_OUTPUT_UNWRITABLE, verb, path, number);
}

static void check_folder(struct pg_check *check, const char *folder, bool is_whole)
{
    struct stat status;
    struct pg_room room;
    bool is_made = pg_output_makes_folders(check->launch->slurm_release);
    int number = try_access(check, folder, is_whole ? W_OK | X_OK : X_OK, &status);
    while (number == ENOENT && is_made && strlen(folder) > 1) {
        folder = pg_path_folder(check->pool, folder);
        number = try_access(check, folder, W_OK | X_OK, &status);
    }
    if (number == 0 && !S_ISDIR(status.st_mode))
        number = ENOTDIR;
    if (number == 0 && is_whole && pg_room_measure(check->pool, folder, &status, &room) == 0 &&
        !room.files.left)
        number = ENOSPC;
    report(check, "write in", folder, number);
}

/* Puts the option and its file before the message of a finding that the check has just made. */
static void name_option(struct pg_check *check, const char *what, struct pg_output_name name)
{
    if (!check->findings.count)
        return;
    struct pg_finding *finding = &check->findings.items[0];
    finding->message = pg_format(check->pool, "Slurm cannot open the job's %s %s%s: %s", what,
                                 pg_printable(check->pool, name.path), name.is_whole ? "" : "...",
                                 finding->message);
}

static void check_written(struct pg_check *check, const char *what, const char *pattern)
{
    struct pg_output_name name = name_of(check, pattern);
    struct stat status;
    int number = name.is_whole ? try_access(check, name.path, W_OK, &status) : ENOENT;
    if (number == ENOENT) /* with a letter more, since the known part may end in its slash */
        check_folder(check, pg_path_folder(check->pool, pg_concat(check->pool, name.path, "x")),
                     name.folder_is_whole);
    else
        report(check, "write", name.path, number == 0 && S_ISDIR(status.st_mode) ? EISDIR : number);
    name_option(check, what, name);
}

static void check_read(struct pg_check *check, const char *pattern)
{
    struct pg_output_name name = name_of(check, pattern);
    struct stat status;
    if (name.is_whole)
        report(check, "read", name.path, try_access(check, name.path, R_OK, &status));
    name_option(check, "input", name);
}

/* Like Slurm, it stops at the first that fails. */
void pg_check_output(struct pg_check *check)
{
    const struct pg_job *job = check->launch->job;
    if (!pg_empty(job->std_in))
        check_read(check, job->std_in);
    if (!check->findings.count)
        check_written(check, "output", job->std_out);
    if (!check->findings.count && !pg_empty(job->std_err))
        check_written(check, "error file", job->std_err);
}

void pg_check_work_dir(struct pg_check *check)
{
    const char *folder = check->launch->job->work_dir;
    struct stat status;
    int number = try_access(check, folder, X_OK, &status);
    report(check, "enter", folder, number == 0 && !S_ISDIR(status.st_mode) ? ENOTDIR : number);
    PG_EACH (finding, check->findings) {
        finding->severity = PG_WARNING;
        finding->message = pg_concat(check->pool, "the job runs in /tmp, since ", finding->message);
    }
}
