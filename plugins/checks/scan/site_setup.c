/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/scan/site_setup.h"

#include <string.h>
#include <strings.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/command_lookup.h"
#include "checks/scan/launch_scan.h"
#include "os/file.h"

#define LARGEST_TEXT (PG_MIB / 4)

static const char *text_of(struct pg_check *check, const char *path)
{
    pg_check_awaits(check, "%s", path);
    const char *text = pg_file_text(check->pool, path, LARGEST_TEXT);
    return text ? text : "";
}

static const char *variable_of(const struct pg_check *check, const struct pg_script_container *call,
                               const char *name)
{
    const char *value = pg_pairs_get(call->variables, name);
    return value ? value : pg_env_get(check->launch->job->environment, name);
}

/* A site's wrapper of the runtime may make a bind's source before it calls the real one. */
static bool makes_paths(const char *program)
{
    return pg_after(program, "#!") && (strstr(program, "mkdir") || strstr(program, "touch "));
}

/* With these settings the runtime skips the bind, and starts the container all the same. */
static bool skips_bind(struct pg_pool *pool, const char *configuration, const char *source)
{
    pg_strings lines = pg_split(pool, configuration, '\n');
    PG_EACH (line, lines) {
        const char *setting = pg_trim(pool, pg_join(pool, pg_split(pool, *line, ' '), ""));
        if (strcasecmp(setting, "userbindcontrol=no") == 0 ||
            (pg_after(source, "/dev/") && pg_after(setting, "mountdev=") &&
             strcasecmp(setting, "mountdev=yes") != 0))
            return true;
    }
    return false;
}

/* A package has it in /etc, and any other installation beside its bin. */
static pg_strings configurations(struct pg_pool *pool, const char *program)
{
    pg_strings paths = {0};
    const char *prefixes[] = {"",
                              program ? pg_path_folder(pool, pg_path_folder(pool, program)) : NULL};
    for (size_t i = 0; i < PG_COUNT(prefixes) && prefixes[i]; i++) {
        PG_PUSH(pool, &paths, pg_concat(pool, prefixes[i], "/etc/apptainer/apptainer.conf"));
        PG_PUSH(pool, &paths, pg_concat(pool, prefixes[i], "/etc/singularity/singularity.conf"));
    }
    return paths;
}

const char *pg_site_setup_doubt(struct pg_check *check, const char *source)
{
    struct pg_pool *pool = check->pool;
    if (check->launch->later_setup)
        return pg_format(pool, "%s runs before the script, and may provide the path.",
                         check->launch->later_setup);
    struct pg_scan scan = pg_scan_launch(check, (struct pg_scan_extras){.containers = true});
    if (!scan.containers.count)
        return NULL;
    const struct pg_script_container *call = &scan.containers.items[0];
    const char *program =
        call->runtime ? pg_command_find(check, variable_of(check, call, "PATH"), call->runtime)
                      : NULL;
    if (program && makes_paths(text_of(check, program)))
        return pg_format(pool, "%s is a wrapper that may create the path.",
                         pg_printable(pool, program));

    pg_strings paths = configurations(pool, program);
    const char *chosen = variable_of(check, call, "APPTAINER_CONFIG_FILE");
    if (!pg_empty(chosen))
        PG_PUSH(pool, &paths, chosen);
    PG_EACH (path, paths)
        if (skips_bind(pool, text_of(check, *path), source))
            return pg_format(pool, "%s has the runtime skip such a bind.",
                             pg_printable(pool, *path));
    return NULL;
}
