/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/command_lookup.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/path_lookup.h"
#include "checks/scan/expanded.h"
#include "checks/scan/runtime_words.h"
#include "checks/scan/scan.h"
#include "core/tag.h"

#define MOST_PATHS 16

static bool is_program(struct pg_check *check, const char *path)
{
    struct stat status;
    return pg_path_stat(check, path, &status) == 0 && S_ISREG(status.st_mode) &&
           access(path, X_OK) == 0;
}

const char *pg_command_find_next(struct pg_check *check, const char **folders, const char *name)
{
    if (*folders && strchr(name, '/'))
        *folders = ".";
    while (*folders) {
        const char *at = *folders;
        size_t length = strcspn(at, ":");
        *folders = at[length] ? at + length + 1 : NULL;
        const char *folder = length ? pg_copy_bytes(check->pool, at, length) : ".";
        const char *path = pg_path_resolve(check, pg_path_join(check->pool, folder, name));
        if (is_program(check, path))
            return path;
    }
    return NULL;
}

const char *pg_command_find(struct pg_check *check, const char *folders, const char *name)
{
    const char *left = folders ? folders : PG_DEFAULT_PATH;
    return pg_command_find_next(check, &left, name);
}

static const char *known_folders(struct pg_pool *pool, const char *value)
{
    pg_strings known = {0};
    pg_strings folders = pg_split(pool, value, ':');
    PG_EACH (folder, folders)
        if (!pg_has_hole(*folder))
            PG_PUSH(pool, &known, *folder);
    return pg_join(pool, known, ":");
}

static bool has_any(const char *text, const char *const *phrases)
{
    while (text && *phrases)
        if (strstr(text, *phrases++))
            return true;
    return false;
}

/*
 * The scan does not follow a PATH that is meant for one command, nor conda and spack: those are
 * shell functions that a job can inherit, so their scripts need no `source`.
 */
static bool may_set_path(const char *text)
{
    static const char *const phrases[] = {" activate", "spack load", "conda run",  "mamba run",
                                          "sh -l",     "sh --login", "--env-file", NULL};
    for (const char *at = text; at && (at = strstr(at, "PATH=")); at++)
        if (at == text || !(isalnum((unsigned char)at[-1]) || at[-1] == '_'))
            return true;
    return has_any(text, phrases);
}

static bool script_was_found_to_set_path(const struct pg_launch *launch)
{
    return launch->is_admitted && pg_env_get(launch->job->environment, PG_ENV_OWN_PATH);
}

struct pg_script_search pg_command_script_search(struct pg_check *check)
{
    const struct pg_job *job = check->launch->job;
    struct pg_scan scan =
        pg_scan_job_with(check->pool, job, (struct pg_scan_extras){.variable = "PATH"});
    struct pg_script_search search = {
        .may_differ = scan.values.count || scan.has_unread_code || job->lacks_environment ||
                      may_set_path(job->script) || script_was_found_to_set_path(check->launch)};
    for (size_t i = 0; i < scan.values.count && i < MOST_PATHS; i++) {
        const char *folders = known_folders(check->pool, scan.values.items[i].value);
        if (*folders)
            PG_PUSH(check->pool, &search.paths, folders);
    }
    return search;
}

/* A container gets no PATH from the script, but through the call or the runtime's variables. */
bool pg_command_search_may_differ_in_image(const struct pg_check *check)
{
    static const char *const variables[] = {
        "ENV_PATH=", "ENV_APPEND_PATH=", "ENV_PREPEND_PATH=", NULL};
    const char *script = check->launch->job->script;
    const char *call = script ? pg_find_call_in_text(script) : NULL;
    return has_any(script, variables) || may_set_path(call ? call : script) ||
           script_was_found_to_set_path(check->launch);
}

struct pg_finding *pg_command_report_interpreter(struct pg_check *check, const char *program,
                                                 const char *interpreter, const char *place)
{
    struct pg_pool *pool = check->pool;
    struct pg_finding *finding =
        pg_add_finding(pool, &check->findings, PG_COMMAND_MISSING,
                       "%s cannot start %s: it needs %s, which is no program there", program, place,
                       pg_printable(pool, interpreter));
    finding->remedy = pg_ends_with(interpreter, "\r")
                          ? "Its first line ends as on Windows: convert the file with dos2unix."
                          : "Install that interpreter or loader, or install the program anew.";
    return finding;
}

void pg_command_only_warn(struct pg_check *check, struct pg_finding *finding)
{
    finding->severity = PG_WARNING;
    finding->detail = "The script may set a PATH of its own, which only a run can tell.";
    finding->remedy = "To be certain, give RequireCommand= its full path.";
    pg_pairs_add(check->pool, &check->facts, PG_FACT_OWN_PATH, "1");
}
