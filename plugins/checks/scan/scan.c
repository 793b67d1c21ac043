/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "checks/scan/scan.h"

#include <string.h>

#include "base/path.h"
#include "checks/scan/shell.h"
#include "core/credential_text.h"

static const char *without_marks(struct pg_pool *pool, const char *text)
{
    return pg_has_hole(text) ? pg_join(pool, pg_split(pool, text, *PG_HOLE), "") : text;
}

/* Each process has its own. */
static bool is_private(const char *path)
{
    return pg_after(path, "/proc/") || pg_after(path, "/dev/fd/") || pg_after(path, "/dev/std");
}

/* Scripts keep tokens in variables, and one slip puts such a variable where a path belongs. */
static bool hide_token(struct pg_pool *pool, const char **path)
{
    const char *start = pg_credential_find(*path);
    if (!start)
        return false;
    *path = pg_format(pool, "%.*s(a token)", (int)(start - *path), *path);
    return true;
}

void pg_shell_add_bind(struct pg_shell *shell, const struct pg_mount *mount, const char *doubt,
                       bool ends_job)
{
    struct pg_pool *pool = shell->pool;
    if (shell->scan.binds.count == PG_SCAN_MOST) {
        pg_shell_stop(shell, "it has too many binds");
        return;
    }
    const char *source = *mount->source ? pg_shell_absolute(shell, mount->source) : "";
    source = pg_clean_path(pool, source);
    struct pg_script_bind bind = {
        .source = without_marks(pool, source),
        .destination = without_marks(pool, pg_clean_path(pool, mount->destination)),
        .known = *source && !pg_has_hole(source) && !is_private(source),
        .line = mount->place ? pg_shell_line(shell, mount->place) : 0,
        .fault = mount->fault,
        .doubt = doubt,
        .paths_before = shell->function_depth ? PG_SCAN_MOST : shell->scan.paths.count,
        .was_named = pg_strings_have(shell->named_paths, source),
        .ends_job = ends_job,
    };
    hide_token(pool, &bind.destination);
    if (hide_token(pool, &bind.source)) {
        bind.known = false;
        bind.fault = "it is a token's text, not its path";
        bind.doubt = "The scan does not look for such a path.";
    }
    PG_PUSH(pool, &shell->scan.binds, bind);
}

static void apply_shell_option(struct pg_shell *shell, const char *option)
{
    if (pg_equal(option, "--login") || (*option == '-' && option[1] != '-' && strchr(option, 'l')))
        pg_shell_forget_all(shell, "starts a login shell, whose profile the scan does not read");
    else if (*option != '-' || option[strspn(option, "-euxv")])
        pg_shell_doubt(shell, "sets an option that the scan does not follow");
    else if (strchr(option, 'e'))
        pg_shell_set(shell, PG_SHELL_ERREXIT, "on");
}

/* False if the first line names an interpreter that is no Bourne shell. */
static bool read_interpreter(struct pg_shell *shell)
{
    const char *line = pg_after(shell->script, "#!");
    if (!line)
        return true;
    size_t length = strcspn(line, "\n");
    char *text = pg_copy_bytes(shell->pool, line, length < 256 ? length : 256);
    for (char *tab = text; (tab = strchr(tab, '\t'));)
        *tab = ' ';
    pg_strings words = pg_split(shell->pool, text, ' ');
    size_t next = words.count && pg_equal(pg_path_name(words.items[0]), "env");
    next += next && next < words.count && pg_equal(words.items[next], "-S");
    if (next == words.count)
        return false;

    const char *name = pg_path_name(words.items[next]);
    if (pg_is_one_of(name, strlen(name), "zsh ksh"))
        pg_shell_doubt(shell, "names a shell whose rules differ from bash's");
    else if (!pg_is_one_of(name, strlen(name), "sh bash dash ash"))
        return false;
    while (++next < words.count)
        apply_shell_option(shell, words.items[next]);
    return true;
}

/* What bash takes from its environment besides variables. BASH_ENV is how modules get set up. */
static void inherit_code(struct pg_shell *shell, const struct pg_job *job)
{
    pg_strings environment = job->environment;
    static const char *const wrapped[] = {"apptainer", "singularity", "srun"};
    if (job->lacks_environment || pg_env_get(environment, "BASH_ENV"))
        shell->loaded_module_at = ++shell->now;
    for (size_t i = 0; i < PG_COUNT(wrapped); i++)
        if (pg_env_get(environment, pg_format(shell->pool, "BASH_FUNC_%s%%%%", wrapped[i])))
            pg_shell_symbol(shell, wrapped[i], strlen(wrapped[i]))->is_function = true;
}

struct pg_scan pg_scan_job(struct pg_pool *pool, const struct pg_job *job)
{
    return pg_scan_job_with(pool, job, (struct pg_scan_extras){0});
}

struct pg_scan pg_scan_job_with(struct pg_pool *pool, const struct pg_job *job,
                                struct pg_scan_extras extras)
{
    struct pg_shell *shell = PG_NEW(pool, struct pg_shell);
    shell->pool = shell->bytes.pool = pool;

    pg_shell_load(shell, job->script ? job->script : "");
    pg_shell_inherit(shell, job);
    inherit_code(shell, job);
    pg_shell_learn_commands(shell);
    pg_scan_pyxis_job(shell, job);
    if (extras.variable)
        shell->watched = pg_shell_symbol(shell, extras.variable, strlen(extras.variable));
    shell->lists_containers = extras.containers;
    shell->job_environment = job->environment;
    shell->started_at = shell->now;
    bool is_shell = read_interpreter(shell);
    if (is_shell)
        pg_shell_read_script(shell);
    else if ((shell->command_place = pg_find_call_in_text(shell->script)))
        pg_shell_add_unread_call(shell, NULL);
    pg_watched_finish(shell);
    shell->scan.has_unread_code = !is_shell || pg_shell_ran_unread_code(shell);

    PG_EACH (bind, shell->scan.binds)
        if (!bind->doubt && !bind->ends_job && shell->busy_at > bind->moment)
            bind->doubt = "The script goes on after the call, and may handle its failure.";
    return shell->scan;
}
