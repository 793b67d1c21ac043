/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/command_lookup.h"

#include <string.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/path_lookup.h"
#include "checks/scan/expanded.h"
#include "checks/scan/scan.h"
#include "core/tag.h"

#define MOST_PATHS 16

static bool is_program(struct pg_check *check, const char *path)
{
    struct stat status;
    return pg_path_stat(check, path, &status) == 0 && S_ISREG(status.st_mode) &&
           access(path, X_OK) == 0;
}

const char *pg_command_find(struct pg_check *check, const char *folders, const char *name)
{
    if (strchr(name, '/'))
        folders = ".";
    for (const char *at = folders ? folders : PG_DEFAULT_PATH;; at++) {
        size_t length = strcspn(at, ":");
        const char *folder = length ? pg_copy_bytes(check->pool, at, length) : ".";
        const char *path = pg_path_resolve(check, pg_path_join(check->pool, folder, name));
        if (is_program(check, path))
            return path;
        at += length;
        if (!*at)
            return NULL;
    }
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

/* conda and spack are shell functions that a job can inherit, so their scripts need no `source`. */
static bool activates_environment(const char *script)
{
    return script && (strstr(script, " activate") || strstr(script, "spack load"));
}

struct pg_script_search pg_command_script_search(struct pg_check *check)
{
    const struct pg_job *job = check->launch->job;
    struct pg_scan scan =
        pg_scan_job_with(check->pool, job, (struct pg_scan_extras){.variable = "PATH"});
    struct pg_script_search search = {
        .may_differ =
            scan.values.count || scan.has_unread_code || job->lacks_environment ||
            activates_environment(job->script) ||
            (check->launch->is_admitted && pg_env_get(job->environment, PG_ENV_OWN_PATH))};
    for (size_t i = 0; i < scan.values.count && i < MOST_PATHS; i++) {
        const char *folders = known_folders(check->pool, scan.values.items[i].value);
        if (*folders)
            PG_PUSH(check->pool, &search.paths, folders);
    }
    return search;
}
