/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The commands that change the shell itself: its variables, its folder and its options. */
#include "checks/scan/shell.h"

#include <limits.h>
#include <string.h>

static const char *argument(const struct pg_shell *shell, const struct pg_call *call, size_t index)
{
    index += call->name;
    return index < call->whole.end ? pg_shell_word(shell, index) : NULL;
}

struct attributes {
    bool exported, local, read_only;
};

static void declare_one(struct pg_shell *shell, const char *word, struct attributes attributes)
{
    size_t length = pg_shell_name_length(word);
    if (!length || (word[length] && word[length] != '=')) {
        pg_shell_forget_all(shell, "sets a variable that the scan cannot name");
        return;
    }
    struct pg_symbol *symbol = pg_shell_symbol(shell, word, length);
    if (word[length])
        pg_shell_assign(shell, symbol, pg_copy(shell->pool, word + length + 1));
    else if (attributes.local)
        pg_shell_assign(shell, symbol, NULL);
    if (attributes.exported)
        pg_shell_export(shell, symbol, true);
    symbol->is_read_only |= attributes.read_only && !attributes.local;
}

static void run_declare(struct pg_shell *shell, struct pg_call *call)
{
    const char *word = argument(shell, call, 0);
    struct attributes attributes = {.exported = *word == 'e', .read_only = *word == 'r'};
    attributes.local = shell->function_depth && !attributes.exported && !attributes.read_only;
    for (size_t i = 1; (word = argument(shell, call, i)); i++) {
        if (*word != '-') {
            declare_one(shell, word, attributes);
        } else if (strpbrk(word, "fF")) {
            return;
        } else if (word[strspn(word, "-xra")]) {
            pg_shell_forget_all(shell, "declares a kind of variable that the scan does not follow");
            return;
        } else {
            attributes.exported |= strchr(word, 'x') != NULL;
            attributes.read_only |= strchr(word, 'r') != NULL;
        }
    }
}

/* Gives `value` to each argument that is a name. */
static void assign_arguments(struct pg_shell *shell, const struct pg_call *call, const char *value)
{
    const char *word;
    for (size_t i = 1; (word = argument(shell, call, i)); i++) {
        size_t length = pg_shell_name_length(word);
        if (pg_has_hole(word) && (!length || word[length] == *PG_HOLE))
            pg_shell_forget_all(shell, "sets a variable that the scan cannot name");
        else if (length)
            pg_shell_assign(shell, pg_shell_symbol(shell, word, length),
                            word[length] ? PG_HOLE : value);
    }
}

static void run_unset(struct pg_shell *shell, struct pg_call *call)
{
    if (pg_equal(argument(shell, call, 1), "-f"))
        pg_shell_doubt(shell, "gives a command a new meaning");
    else
        assign_arguments(shell, call, NULL);
}

static void run_read(struct pg_shell *shell, struct pg_call *call)
{
    pg_shell_doubt(shell, "waits for input");
    assign_arguments(shell, call, PG_HOLE);
}

static void run_printf(struct pg_shell *shell, struct pg_call *call)
{
    if (pg_equal(argument(shell, call, 1), "-v"))
        assign_arguments(shell, call, PG_HOLE);
    else if (pg_after(argument(shell, call, 1), "-v"))
        pg_shell_forget_all(shell, "sets a variable that the scan cannot name");
}

static void set_option(struct pg_shell *shell, char letter, bool on)
{
    if (letter == 'e')
        pg_shell_set(shell, PG_SHELL_ERREXIT, on ? "on" : NULL);
    else if (letter == 'a' && !shell->depth)
        shell->exports_all = on;
    else if (!strchr("uxvEThHBbCfm-", letter))
        pg_shell_doubt(shell, "sets an option that the scan does not follow");
}

static char option_letter(const char *name)
{
    if (pg_equal(name, "errexit"))
        return 'e';
    if (pg_equal(name, "allexport"))
        return 'a';
    static const char harmless[] = "pipefail nounset xtrace verbose errtrace noglob noclobber";
    return !name || pg_is_one_of(name, strlen(name), harmless) ? 'x' : '?';
}

static void run_set(struct pg_shell *shell, struct pg_call *call)
{
    const char *word;
    for (size_t i = 1; (word = argument(shell, call, i)) && !pg_equal(word, "--"); i++) {
        if (*word == *PG_HOLE)
            set_option(shell, 'e', false);
        if (*word != '-' && *word != '+')
            return;
        for (const char *letter = word + 1; *letter; letter++)
            if (*letter == 'o')
                set_option(shell, option_letter(argument(shell, call, ++i)), *word == '-');
            else
                set_option(shell, *letter, *word == '-');
    }
}

static void run_cd(struct pg_shell *shell, struct pg_call *call)
{
    const char *target = argument(shell, call, 1);
    if (pg_equal(argument(shell, call, 0), "cd") && !target)
        target = pg_shell_get(shell, "HOME");
    const char *folder = NULL;
    if (!pg_empty(target) && *target != '-' && *target != '+' &&
        (*target == '/' || !pg_shell_get(shell, "CDPATH")))
        folder = pg_shell_use_path(shell, target, PG_PATH_ENTERED);
    if (!folder || strlen(folder) >= PATH_MAX)
        folder = PG_HOLE;
    pg_shell_enter(shell, folder);
}

static void run_exit(struct pg_shell *shell, struct pg_call *call)
{
    const char *code = argument(shell, call, 1);
    shell->may_have_finished |= !code || *code < '1' || *code > '9';
    shell->exited |= !shell->depth;
    pg_shell_doubt(shell, "may end the script first");
}

static void run_return(struct pg_shell *shell, struct pg_call *call)
{
    (void)call;
    if (!shell->function_depth)
        pg_shell_doubt(shell, "may end the script first");
}

static void run_source(struct pg_shell *shell, struct pg_call *call)
{
    pg_shell_forget_all(shell, "runs commands that the scan does not read");
    pg_shell_run_unknown(shell, call);
}

static void run_module(struct pg_shell *shell, struct pg_call *call)
{
    (void)call;
    shell->loaded_module_at = ++shell->now;
}

/* A trap on the script's own exit comes too late to make a path, but may fall back on something. */
static void run_trap(struct pg_shell *shell, struct pg_call *call)
{
    const char *word;
    for (size_t i = 2; (word = argument(shell, call, i)); i++) {
        bool on_exit = pg_equal(word, "0") || strcasecmp(word, "EXIT") == 0;
        shell->traps_exit |= on_exit;
        pg_shell_react(shell);
        if (pg_has_hole(word) || strcasecmp(word, "DEBUG") == 0 || strcasecmp(word, "ERR") == 0 ||
            (on_exit && shell->depth))
            pg_shell_doubt(shell, "sets a trap, which the scan does not read");
    }
}

const struct pg_known_command pg_shell_builtins[] = {
    {"export declare typeset local readonly", run_declare, true},
    {"unset", run_unset, false},
    {"read mapfile readarray getopts let", run_read, false},
    {"printf", run_printf, false},
    {"set", run_set, false},
    {"cd pushd popd", run_cd, false},
    {"exit", run_exit, false},
    {"return", run_return, false},
    {". source eval builtin", run_source, false},
    {"module ml", run_module, false},
    {"trap", run_trap, false},
    {0},
};
