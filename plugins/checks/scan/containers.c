/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What it takes to repeat a script's call of its container runtime. */
#include "checks/scan/shell.h"

#include <string.h>

/* These are listed apart, do not bear on the start, or are not for `exec`. */
static const char left_out[] =
    "B bind mount env s shell pid-file runscript-timeout sharens authfile "
    "docker-host docker-login docker-password docker-username";
static const char unrepeatable[] = "boot passphrase dmtcp-launch dmtcp-restart";
static const char path_settings[] = "H home o overlay W workdir env-file pwd cwd tmpdir "
                                    "apply-cgroups pem-path netns-path cdi-dirs";

static bool is_listing(const struct pg_shell *shell)
{
    return shell->lists_containers && shell->scan.containers.count < PG_SCAN_MOST_CONTAINERS;
}

static bool is_known(const char *text)
{
    return text && !strpbrk(text, PG_HOLE PG_BREAK PG_NOTHING);
}

void pg_container_note_option(struct pg_shell *shell, struct pg_container_notes *notes,
                              const char *name, size_t length, const char *value)
{
    if (!is_listing(shell) || pg_is_one_of(name, length, left_out))
        return;
    if (pg_is_one_of(name, length, unrepeatable) || (value && !is_known(value))) {
        notes->container.is_exact = false;
        return;
    }
    notes->names_paths |= pg_is_one_of(name, length, path_settings);
    PG_PUSH(shell->pool, &notes->container.options,
            pg_format(shell->pool, "%s%.*s%s%s", length > 1 ? "--" : "-", (int)length, name,
                      value ? "=" : "", value ? value : ""));
}

static bool is_heeded(const char *name)
{
    return !pg_runtime_variable_is_bind(name) &&
           (pg_after(name, "APPTAINER_") || pg_after(name, "SINGULARITY_") ||
            pg_is_one_of(name, strlen(name), "PATH HOME TMPDIR"));
}

/* Returns whether the script leaves PATH as the job has it. */
static bool note_variables(struct pg_shell *shell, const struct pg_call *call,
                           struct pg_container_notes *notes)
{
    struct pg_script_container *container = &notes->container;
    bool keeps_path = true;
    pg_strings names = pg_shell_names(shell);
    for (size_t i = call->whole.first; i < call->name; i++) {
        const char *word = pg_shell_word(shell, i);
        PG_PUSH(shell->pool, &names, pg_copy_bytes(shell->pool, word, pg_shell_name_length(word)));
    }
    PG_EACH (name, names) {
        if (!is_heeded(*name))
            continue;
        const char *value = pg_call_environment(shell, call, *name);
        if (pg_equal(value, pg_env_get(shell->job_environment, *name)))
            continue;
        bool is_path = pg_equal(*name, "PATH");
        keeps_path &= !is_path;
        notes->names_paths |= value && strchr(value, '/');
        if (!value || is_known(value)) {
            pg_pairs_add(shell->pool, &container->variables, *name, pg_copy(shell->pool, value));
        } else {
            container->is_exact = false;
            container->runtime_is_known &= !is_path;
        }
    }
    return keeps_path;
}

static bool may_have_written(const struct pg_shell *shell)
{
    PG_EACH (path, shell->scan.paths)
        if (path->use != PG_PATH_ENTERED)
            return true;
    return shell->doubt.cause || shell->function_depth;
}

static const char *image_path(struct pg_shell *shell, const char *word)
{
    if (!is_known(word))
        return NULL;
    if (!pg_image_is_path(word))
        return pg_copy(shell->pool, word);
    const char *path = pg_clean_path(shell->pool, pg_shell_absolute(shell, word));
    return is_known(path) ? path : NULL;
}

void pg_container_list(struct pg_shell *shell, const struct pg_call *call,
                       struct pg_container_notes *notes, const char *image)
{
    if (!is_listing(shell))
        return;
    struct pg_script_container *container = &notes->container;
    const char *runtime = pg_shell_word(shell, call->name);
    const char *folder = pg_shell_get(shell, PG_SHELL_FOLDER);
    container->runtime = is_known(runtime) ? pg_copy(shell->pool, runtime) : NULL;
    container->image = image_path(shell, image);
    container->folder = is_known(folder) ? folder : NULL;
    container->end_bind = shell->scan.binds.count;
    container->line = pg_shell_line(shell, shell->command_place);
    container->follows_writes = may_have_written(shell);
    container->is_optional = shell->depth || shell->may_have_finished;
    container->runtime_is_known =
        container->runtime && !call->doubt && !pg_shell_ran_unread_code(shell);

    bool is_the_jobs = note_variables(shell, call, notes) && !strchr(runtime, '/');
    container->runtime_is_known &= is_the_jobs || !container->follows_writes;
    container->is_exact &= container->runtime_is_known && container->image && container->folder &&
                           !(notes->names_paths && container->follows_writes);
    PG_PUSH(shell->pool, &shell->scan.containers, *container);
}

void pg_container_mark_handled(struct pg_shell *shell, size_t first)
{
    for (size_t i = first; i < shell->scan.containers.count; i++)
        shell->scan.containers.items[i].is_optional = true;
}
