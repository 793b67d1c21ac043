/* SPDX-License-Identifier: GPL-2.0-or-later */
/* RequireCommand without Image: has the node each command, and what that needs to start? */
#include <string.h>

#include "base/text.h"
#include "checks/command_lookup.h"
#include "checks/interpreter.h"

/* Scripts can name each other as interpreters without end. */
#define MOST_PROGRAMS_READ 16

struct search {
    struct pg_check *check;
    const char *folders;
    unsigned programs_read;
    const char *program, *lacks; /* the first that was found, and what it needs in vain */
};

/*
 * Some shells go on past a program that cannot start, so any that can will do.
 * NOLINTBEGIN(misc-no-recursion): MOST_PROGRAMS_READ bounds it
 */
static bool can_start(struct search *search, const char *name)
{
    const char *left = search->folders;
    const char *first = NULL;
    for (const char *path; (path = pg_command_find_next(search->check, &left, name));) {
        if (++search->programs_read > MOST_PROGRAMS_READ)
            return true;
        struct pg_interpreter needs = pg_interpreter_of(search->check->pool, path);
        const char *lacks = needs.path && !can_start(search, needs.path)         ? needs.path
                            : needs.command && !can_start(search, needs.command) ? needs.command
                                                                                 : NULL;
        if (!lacks)
            return true;
        first = first ? first : path;
        search->lacks = search->lacks ? search->lacks : lacks;
    }
    search->program = first;
    return false;
}
/* NOLINTEND(misc-no-recursion) */

static void report(const struct search *search, const char *name, bool path_may_differ)
{
    struct pg_check *check = search->check;
    const char *node = check->launch->node;
    bool is_by_path = !strchr(name, '/');
    struct pg_finding *finding;
    if (search->program)
        finding = pg_command_report_interpreter(check, search->program, search->lacks,
                                                pg_format(check->pool, "on %s", node));
    else
        finding = pg_add_finding(check->pool, &check->findings, PG_COMMAND_MISSING,
                                 is_by_path ? "%s is not in the job's PATH on %s"
                                            : "%s is no program that the job can run on %s",
                                 name, node);
    if (path_may_differ && (is_by_path || (search->program && !strchr(search->lacks, '/'))))
        pg_command_only_warn(check, finding);
}

/* The script is scanned only for commands that the job's own PATH does not serve. */
static void look_where_script_does(struct pg_check *check, const char *folders, pg_strings names)
{
    struct pg_script_search script = pg_command_script_search(check);
    if (script.may_differ)
        pg_pairs_add(check->pool, &check->facts, PG_FACT_OWN_PATH, "1");
    PG_PUSH(check->pool, &script.paths, folders);
    PG_EACH (name, names) {
        struct search search = {.check = check, .folders = pg_join(check->pool, script.paths, ":")};
        if (!can_start(&search, *name))
            report(&search, *name, script.may_differ);
    }
}

void pg_check_node_commands(struct pg_check *check)
{
    const char *folders = pg_env_get(check->launch->job->environment, "PATH");
    folders = folders ? folders : PG_DEFAULT_PATH;
    pg_strings failing = {0};
    PG_EACH (command, check->launch->commands)
        if (!can_start(&(struct search){.check = check, .folders = folders}, *command))
            PG_PUSH(check->pool, &failing, *command);
    if (failing.count)
        look_where_script_does(check, folders, failing);
}
