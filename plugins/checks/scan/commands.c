/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Running a command: which programs are harmless, and which ones only lead to another. */
#include "checks/scan/shell.h"

#include <libgen.h>
#include <string.h>

#include "base/path.h"

#define UNKNOWN_PROGRAM "runs a program that may create the path"

/* Options of srun that change neither the step's files nor its environment, folder or program. */
static const char srun_switches[] = "-l -u -v -K -k -O -Q -s --label --unbuffered --verbose "
                                    "--quiet --overlap --exact --exclusive --overcommit --pty "
                                    "--kill-on-bad-exit --no-kill --oversubscribe";
static const char srun_settings[] = "-n -N -c -J -t -G -m --ntasks --nodes --cpus-per-task "
                                    "--job-name --time --gpus --gres --mem --mem-per-cpu --mpi "
                                    "--ntasks-per-node --gpus-per-task --gpus-per-node --hint "
                                    "--cpu-bind --gpu-bind --distribution --wait";

const char *pg_call_assignment(const struct pg_shell *shell, const struct pg_call *call,
                               const char *name)
{
    for (size_t i = call->name; i-- > call->whole.first;) {
        const char *value = pg_after(pg_after(pg_shell_word(shell, i), name), "=");
        if (value)
            return value;
    }
    return NULL;
}

const char *pg_call_variable(const struct pg_shell *shell, const struct pg_call *call,
                             const char *name)
{
    const char *value = pg_call_assignment(shell, call, name);
    return value ? value : pg_shell_get(shell, name);
}

const char *pg_call_environment(const struct pg_shell *shell, const struct pg_call *call,
                                const char *name)
{
    const char *value = pg_call_assignment(shell, call, name);
    if (value)
        return value;
    const struct pg_symbol *symbol = pg_shell_find(shell, name, strlen(name));
    enum pg_knowledge knowledge = pg_shell_knows(shell, symbol);
    if (knowledge == PG_VALUE_ABSENT || knowledge == PG_VALUE_UNSET)
        return NULL;
    if (knowledge == PG_VALUE_UNKNOWN || !pg_shell_knows_export(shell, symbol))
        return pg_format(shell->pool, PG_HOLE "$%s", name);
    return symbol->variable.exported ? symbol->variable.value : NULL;
}

static const char *word_at(const struct pg_shell *shell, const struct pg_call *call, size_t index)
{
    return index < call->whole.end ? pg_shell_word(shell, index) : NULL;
}

static bool is_runtime(const char *word)
{
    const char *name = pg_path_name(word);
    return pg_equal(name, "apptainer") || pg_equal(name, "singularity");
}

static void run_runtime(struct pg_shell *shell, struct pg_call *call)
{
    const char *option = word_at(shell, call, call->name + 1);
    if (pg_equal(option, "--version") || pg_equal(option, "version"))
        return;
    size_t first = shell->scan.binds.count;
    pg_scan_apptainer(shell, call);
    pg_watched_use(shell);
    pg_shell_doubt(shell, UNKNOWN_PROGRAM);
    for (size_t i = first; i < shell->scan.binds.count; i++)
        shell->scan.binds.items[i].moment = shell->now;
}

static void note_named_path(struct pg_shell *shell, const char *path, bool with_folder)
{
    if (shell->named_paths.count >= PG_SCAN_MOST || pg_has_hole(path) || !strchr(path, '/'))
        return;
    path = pg_clean_path(shell->pool, pg_shell_absolute(shell, path));
    PG_PUSH(shell->pool, &shell->named_paths, path);
    if (with_folder)
        PG_PUSH(shell->pool, &shell->named_paths, pg_path_folder(shell->pool, path));
}

/* A program may create a path that it is given; and its folder too, as for --socket PATH. */
static void note_named_paths(struct pg_shell *shell, const struct pg_call *call)
{
    for (size_t i = call->name + 1; i < call->whole.end; i++) {
        const char *word = pg_shell_word(shell, i);
        if (*word != '-')
            note_named_path(shell, word, *pg_shell_word(shell, i - 1) == '-');
        else if (strchr(word, '='))
            note_named_path(shell, strchr(word, '=') + 1, true);
    }
}

void pg_shell_run_unknown(struct pg_shell *shell, struct pg_call *call)
{
    const struct pg_call whole = *call;
    size_t calls = shell->calls;
    for (size_t i = call->name; i + 1 < call->whole.end; i++) {
        const char *word = pg_shell_word(shell, i);
        if (is_runtime(word) || (i == call->name && *word == *PG_HOLE)) {
            call->name = i;
            call->doubt = "The call goes through a program or function that may provide the path.";
            run_runtime(shell, call);
            break;
        }
    }
    if (shell->calls == calls) {
        pg_shell_look_for_unread_call(shell, &whole);
        note_named_paths(shell, &whole);
    }
    pg_watched_use(shell);
    pg_shell_doubt(shell, UNKNOWN_PROGRAM);
}

static void run_harmless(struct pg_shell *shell, struct pg_call *call)
{
    (void)shell;
    (void)call;
}

static void run_printenv(struct pg_shell *shell, struct pg_call *call)
{
    (void)call;
    pg_watched_use(shell);
}

static void run_dirname(struct pg_shell *shell, struct pg_call *call)
{
    size_t last = call->name + 1 + pg_equal(word_at(shell, call, call->name + 1), "--");
    const char *path = last + 1 == call->whole.end ? pg_shell_word(shell, last) : NULL;
    bool is_known = path && *path != '-' && !pg_has_hole(path) && !shell->lost_words;
    shell->printed = is_known ? dirname(pg_copy(shell->pool, path)) : NULL;
}

static void run_from(struct pg_shell *shell, struct pg_call *call, size_t name)
{
    if (name >= call->whole.end || !pg_shell_descend(shell))
        return;
    call->name = name;
    pg_shell_run(shell, call);
    pg_shell_ascend(shell);
}

/* For a program that runs the one after its options. Any option is too much to follow. */
static void run_next(struct pg_shell *shell, struct pg_call *call)
{
    if (pg_after(word_at(shell, call, call->name + 1), "-"))
        pg_shell_run_unknown(shell, call);
    else
        run_from(shell, call, call->name + 1);
}

static void run_command(struct pg_shell *shell, struct pg_call *call)
{
    const char *option = word_at(shell, call, call->name + 1);
    if (!pg_equal(option, "-v") && !pg_equal(option, "-V"))
        run_next(shell, call);
}

static void run_exec(struct pg_shell *shell, struct pg_call *call)
{
    if (call->name + 1 == call->whole.end)
        return;
    call->replaces_shell = true;
    run_next(shell, call);
    shell->may_have_finished = true;
    pg_shell_doubt(shell, "may end the script first");
}

static void run_env(struct pg_shell *shell, struct pg_call *call)
{
    const char *word;
    size_t first = call->name;
    while ((word = word_at(shell, call, call->name + 1)) && word[pg_shell_name_length(word)] == '=')
        call->name++;
    pg_watched_pass(shell, &(struct pg_call){.whole.first = first, .name = call->name + 1});
    pg_watched_use(shell);
    run_next(shell, call);
}

/* Why a step may not see what the script sees, or NULL. */
static const char *step_doubt(const struct pg_shell *shell, const struct pg_call *call,
                              bool has_options)
{
    static const char *const settings[] = {"SLURM_EXPORT_ENV", "SRUN_EXPORT_ENV",
                                           "SLURM_PROLOG",     "SLURM_TASK_PROLOG",
                                           "SLURM_REMOTE_CWD", "SLURM_WORKING_DIR"};
    const char *nodes = pg_shell_get(shell, "SLURM_JOB_NUM_NODES");
    if (has_options && nodes && !pg_equal(nodes, "1"))
        return "The step may run on another node.";
    for (size_t i = 0; i < PG_COUNT(settings); i++) {
        const char *value = pg_call_variable(shell, call, settings[i]);
        if (value && !pg_equal(value, "ALL"))
            return "The step has an environment, folder or prolog of its own.";
    }
    return call->doubt;
}

/* Returns how many words a neutral option of srun takes, or 0 for any other. */
static size_t neutral_option(const char *word)
{
    size_t length = word[1] == '-' ? strcspn(word, "=") : strnlen(word, 2);
    if (pg_is_one_of(word, length, srun_settings))
        return word[length] ? 1 : 2;
    return pg_equal(word, "--export=ALL") ||
           pg_is_one_of(word, word[1] == '-' ? length : strlen(word), srun_switches);
}

static void run_srun(struct pg_shell *shell, struct pg_call *call)
{
    size_t next = call->name + 1;
    size_t step = 1;
    const char *word;
    while (step && (word = word_at(shell, call, next)) && *word == '-' &&
           pg_shell_spend(shell, 200))
        next += step = neutral_option(word);
    if (!shell->doubt.cause && pg_shell_spend(shell, 300))
        call->doubt = step_doubt(shell, call, next > call->name + 1);
    if (step) {
        run_from(shell, call, next);
    } else {
        pg_scan_pyxis_step(shell, call, (struct pg_words){next, call->whole.end});
        pg_shell_run_unknown(shell, call);
    }
}

static const struct pg_known_command programs[] = {
    {": [ arch basename cat cut date df du echo false free getconf getent grep groups "
     "head hostname id ls lscpu md5sum nproc pwd readlink realpath rm "
     "sha256sum shift stat test tr true type ulimit umask uname uptime wc which whoami",
     run_harmless, false},
    {"printenv", run_printenv, false},
    {"dirname", run_dirname, false},
    {"nice nohup", run_next, false},
    {"command", run_command, false},
    {"exec", run_exec, false},
    {"env", run_env, false},
    {"srun", run_srun, false},
    {"apptainer singularity", run_runtime, false},
    {0},
};

static void learn(struct pg_shell *shell, const struct pg_known_command *command)
{
    for (; command->names; command++) {
        pg_strings names = pg_split(shell->pool, command->names, ' ');
        PG_EACH (name, names)
            pg_shell_symbol(shell, *name, strlen(*name))->command = command;
    }
}

void pg_shell_learn_commands(struct pg_shell *shell)
{
    learn(shell, pg_shell_builtins);
    learn(shell, pg_shell_writers);
    learn(shell, programs);
}

static void call_function(struct pg_shell *shell, struct pg_call *call, bool harmless)
{
    if (!harmless)
        pg_shell_run_unknown(shell, call);
    if (!harmless && shell->function_forgets)
        pg_shell_forget_all(shell, "runs commands that the scan does not read");
    pg_watched_use(shell);
    shell->called_function_at = ++shell->now;
}

/* A program is known by its name in the system's folders; srun and the runtimes anywhere. */
static const char *known_name(const char *word)
{
    const char *name = pg_path_name(word);
    if (name == word || is_runtime(name) || pg_equal(name, "srun"))
        return name;
    return pg_after(word, "/bin/") == name || pg_after(word, "/usr/bin/") == name ? name : word;
}

void pg_shell_run(struct pg_shell *shell, struct pg_call *call)
{
    const char *name = known_name(pg_shell_word(shell, call->name));
    const struct pg_symbol *symbol = pg_shell_find(shell, name, strlen(name));
    if (symbol && symbol->is_function)
        call_function(shell, call, symbol->is_harmless);
    else if (symbol && symbol->command)
        symbol->command->run(shell, call);
    else
        pg_shell_run_unknown(shell, call);
}
