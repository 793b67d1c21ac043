/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Container calls that the scan can see and cannot read. */
#include "checks/scan/shell.h"

#include <string.h>

/* The variable for which the word's first hole stands, or NULL. */
static const char *lost_variable(const char *word, size_t *length)
{
    const char *name = word ? pg_after(strchr(word, *PG_HOLE), PG_HOLE "$") : NULL;
    *length = name ? pg_shell_name_length(name) : 0;
    return *length ? name : NULL;
}

void pg_shell_add_unread_call(struct pg_shell *shell, const char *word)
{
    struct pg_scan *scan = &shell->scan;
    if (scan->unread_calls.count == PG_SCAN_MOST)
        return;
    size_t length;
    const char *name = lost_variable(word, &length);
    /* Text that follows a hole runs on into its name, so only a known name is safe to show. */
    const struct pg_symbol *symbol = name ? pg_shell_find(shell, name, length) : NULL;
    struct pg_unread_call call = {symbol
                                      ? pg_format(shell->pool, "(any binds in $%s)", symbol->name)
                                      : "(any binds of this call)",
                                  pg_shell_line(shell, shell->command_place), scan->binds.count};
    PG_PUSH(shell->pool, &scan->unread_calls, call);
}

void pg_shell_look_for_unread_call(struct pg_shell *shell, const struct pg_call *call)
{
    bool is_unnamed = *pg_shell_word(shell, call->name) == *PG_HOLE;
    for (size_t i = call->name; i < call->whole.end; i++) {
        const char *word = pg_shell_word(shell, i);
        size_t length;
        const char *name = lost_variable(word, &length);
        const struct pg_symbol *symbol = name ? pg_shell_find(shell, name, length) : NULL;
        if ((symbol && symbol->held_call) || pg_find_call_in_text(word)) {
            pg_shell_add_unread_call(shell, symbol && symbol->held_call ? word : NULL);
            return;
        }
        if (is_unnamed && pg_ends_with(word, ".sif")) {
            pg_shell_add_unread_call(shell, pg_shell_word(shell, call->name));
            return;
        }
    }
}
