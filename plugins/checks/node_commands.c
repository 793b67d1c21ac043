/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RequireCommand without Image: has the node each command? */
#include <string.h>

#include "checks/command_lookup.h"

static bool is_in_any(struct pg_check *check, pg_strings paths, const char *name)
{
    PG_EACH (folders, paths)
        if (pg_command_find(check, *folders, name))
            return true;
    return false;
}

static void look_where_script_does(struct pg_check *check, pg_strings names)
{
    struct pg_script_search search = pg_command_script_search(check);
    if (search.may_differ)
        pg_pairs_add(check->pool, &check->facts, PG_FACT_OWN_PATH, "1");
    PG_EACH (name, names) {
        if (is_in_any(check, search.paths, *name))
            continue;
        struct pg_finding *finding =
            pg_add_finding(check->pool, &check->findings, PG_COMMAND_MISSING,
                           "%s is not in the job's PATH on %s", *name, check->launch->node);
        if (search.may_differ)
            pg_command_only_warn(check, finding);
    }
}

void pg_check_node_commands(struct pg_check *check)
{
    const char *folders = pg_env_get(check->launch->job->environment, "PATH");
    pg_strings not_in_path = {0};
    PG_EACH (command, check->launch->commands) {
        if (pg_command_find(check, folders, *command))
            continue;
        if (strchr(*command, '/'))
            pg_add_finding(check->pool, &check->findings, PG_COMMAND_MISSING,
                           "%s is no program that the job can run on %s", *command,
                           check->launch->node);
        else
            PG_PUSH(check->pool, &not_in_path, *command);
    }
    if (not_in_path.count)
        look_where_script_does(check, not_in_path);
}
