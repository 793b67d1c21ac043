/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names, and what is known of each variable's value at this point of the script. */
#include "checks/scan/shell.h"

#include <string.h>

#define MOST_SLOTS 32768
/* Names that collide more often than this end the scan, so none can make it quadratic. */
#define MOST_PROBES 16
#define LONGEST_VALUE 65536

/* The shell or Slurm sets these as the job runs, whatever its environment says now. */
static const char live_names[] = "BASHPID BASH_SOURCE BASH_VERSION EPOCHSECONDS EUID FUNCNAME "
                                 "HOSTNAME HOSTTYPE LINENO MACHTYPE OLDPWD OPTARG OPTIND OSTYPE "
                                 "PPID RANDOM REPLY SECONDS SHLVL SRANDOM UID _";

static bool starts_name(char byte)
{
    return (unsigned char)((byte | 0x20) - 'a') < 26 || byte == '_';
}

size_t pg_shell_name_length(const char *text)
{
    size_t length = 0;
    if (starts_name(*text))
        while (starts_name(text[length]) || (text[length] >= '0' && text[length] <= '9'))
            length++;
    return length;
}

static bool is_named(const struct pg_symbol *symbol, const char *name, size_t length)
{
    return symbol->length == length && memcmp(symbol->name, name, length) == 0;
}

static struct pg_symbol **slot_of(const struct pg_shell *shell, const char *name, size_t length)
{
    uint64_t hash = pg_hash(name, length);
    for (uint64_t probe = 0; probe < MOST_PROBES; probe++) {
        struct pg_symbol **slot = &shell->symbols[(hash + probe * probe) % shell->slots];
        if (!*slot || is_named(*slot, name, length))
            return slot;
    }
    return NULL;
}

struct pg_symbol *pg_shell_find(const struct pg_shell *shell, const char *name, size_t length)
{
    struct pg_symbol **slot = slot_of(shell, name, length);
    return slot ? *slot : NULL;
}

struct pg_symbol *pg_shell_symbol(struct pg_shell *shell, const char *name, size_t length)
{
    struct pg_symbol **slot = slot_of(shell, name, length);
    if (slot && *slot)
        return *slot;
    struct pg_symbol *symbol = PG_NEW(shell->pool, struct pg_symbol);
    symbol->name = pg_copy_bytes(shell->pool, name, length);
    symbol->length = length;
    if (slot)
        *slot = symbol;
    else
        pg_shell_stop(shell, "it has too many variables and functions");
    return symbol;
}

pg_strings pg_shell_names(const struct pg_shell *shell)
{
    pg_strings names = {0};
    for (size_t i = 0; i < shell->slots; i++)
        if (shell->symbols[i])
            PG_PUSH(shell->pool, &names, shell->symbols[i]->name);
    return names;
}

/* Does what was done then, at that depth, surely still hold? */
static bool lasts(const struct pg_shell *shell, pg_scan_tick moment, unsigned depth)
{
    return moment > shell->forgot_at && depth <= shell->depth &&
           moment > shell->scopes[depth].opened_at;
}

static bool is_current(const struct pg_shell *shell, const struct pg_variable *variable)
{
    return lasts(shell, variable->set_at, variable->depth) &&
           !(variable->set_by_function && variable->set_at < shell->called_function_at);
}

enum pg_knowledge pg_shell_knows(const struct pg_shell *shell, const struct pg_symbol *symbol)
{
    if (!symbol || !symbol->variable.set_at)
        return PG_VALUE_ABSENT;
    const struct pg_variable *variable = &symbol->variable;
    if (!is_current(shell, variable))
        return PG_VALUE_UNKNOWN;
    if (!variable->value)
        return PG_VALUE_UNSET;
    return variable->value[0] == *PG_HOLE && !variable->value[1] ? PG_VALUE_UNKNOWN : PG_VALUE_SET;
}

const char *pg_shell_get(const struct pg_shell *shell, const char *name)
{
    const struct pg_symbol *symbol = pg_shell_find(shell, name, strlen(name));
    return pg_shell_knows(shell, symbol) == PG_VALUE_SET ? symbol->variable.value : NULL;
}

void pg_shell_export(struct pg_shell *shell, struct pg_symbol *symbol, bool exported)
{
    struct pg_variable *variable = &symbol->variable;
    if (variable->exported == exported && pg_shell_knows_export(shell, symbol))
        return;
    variable->exported = exported;
    variable->set_by_function |= shell->function_depth > 0;
    variable->export_depth = shell->depth;
    variable->exported_at = shell->scopes[shell->depth].changed_at = ++shell->now;
}

bool pg_shell_knows_export(const struct pg_shell *shell, const struct pg_symbol *symbol)
{
    const struct pg_variable *variable = &symbol->variable;
    return !variable->exported_at || lasts(shell, variable->exported_at, variable->export_depth);
}

void pg_shell_assign(struct pg_shell *shell, struct pg_symbol *symbol, const char *value)
{
    struct pg_variable *variable = &symbol->variable;
    if (shell->exports_all || !value)
        pg_shell_export(shell, symbol, value != NULL);
    bool too_long = value && strnlen(value, LONGEST_VALUE) == LONGEST_VALUE;
    variable->value = symbol->is_read_only || too_long ? PG_HOLE : value;
    symbol->held_call |= value && !too_long && pg_find_call_in_text(value);
    variable->set_by_function |= shell->function_depth > 0;
    variable->depth = shell->depth;
    if (symbol == shell->watched)
        pg_watched_assign(shell, value ? variable->value : NULL);
    variable->set_at = shell->scopes[shell->depth].changed_at = ++shell->now;
}

void pg_shell_set(struct pg_shell *shell, const char *name, const char *value)
{
    pg_shell_assign(shell, pg_shell_symbol(shell, name, strlen(name)), value);
}

void pg_shell_enter(struct pg_shell *shell, const char *folder)
{
    pg_shell_assign(shell, shell->folder, folder);
    pg_shell_assign(shell, shell->pwd, folder);
}

void pg_shell_forget_all(struct pg_shell *shell, const char *cause)
{
    pg_shell_doubt(shell, cause);
    if (shell->function_depth)
        shell->function_forgets = true;
    else
        shell->forgot_at = ++shell->now;
}

/* BASH_ENV is left out: a site with modules sets it for every job, only to define `module`. */
bool pg_shell_ran_unread_code(const struct pg_shell *shell)
{
    return shell->forgot_at || shell->function_forgets ||
           shell->loaded_module_at > shell->started_at;
}

/* A level of nesting opens three scopes at most: for &&, for a pipe, and its own. */
void pg_shell_open_scope(struct pg_shell *shell)
{
    shell->scopes[++shell->depth].opened_at = ++shell->now;
}

void pg_shell_close_scope(struct pg_shell *shell)
{
    shell->depth--;
}

static void inherit(struct pg_shell *shell, const char *entry)
{
    size_t length = pg_shell_name_length(entry);
    if (!length || entry[length] != '=')
        return;
    const char *value = entry + length + 1;
    struct pg_symbol *symbol = pg_shell_symbol(shell, entry, length);
    pg_shell_assign(shell, symbol, strpbrk(value, PG_BREAK PG_NOTHING) ? PG_HOLE : value);
    pg_shell_export(shell, symbol, true);
}

void pg_shell_inherit(struct pg_shell *shell, const struct pg_job *job)
{
    /*
     * Four for each name that there can be, with 256 for the known commands and variables. Clearing
     * the largest table takes longer than scanning a short script.
     */
    size_t slots = 4 * (job->environment.count + strlen(shell->script) / 2 + 256);
    shell->slots = slots < MOST_SLOTS ? slots : MOST_SLOTS;
    shell->symbols = pg_alloc(shell->pool, shell->slots, sizeof(struct pg_symbol *));
    shell->separators = pg_shell_symbol(shell, "IFS", strlen("IFS"));
    shell->folder = pg_shell_symbol(shell, PG_SHELL_FOLDER, strlen(PG_SHELL_FOLDER));
    shell->pwd = pg_shell_symbol(shell, "PWD", strlen("PWD"));
    PG_EACH (entry, job->environment)
        inherit(shell, *entry);

    pg_strings live = pg_split(shell->pool, live_names, ' ');
    PG_EACH (name, live)
        pg_shell_set(shell, *name, PG_HOLE);
    pg_shell_enter(shell, pg_after(job->work_dir, "/") ? job->work_dir : PG_HOLE);
    pg_shell_assign(shell, shell->separators, " \t\n");
}
