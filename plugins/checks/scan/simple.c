/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A simple command: assignments, words and redirections. */
#include "checks/scan/shell.h"

#include <string.h>

/* Assignments ahead of a command that can be taken back. More are not understood. */
#define MOST_ASSIGNMENTS 32

/* An assignment holds at once, for the next one to see, and is undone if a command follows. */
struct undo {
    struct {
        struct pg_symbol *symbol;
        struct pg_variable variable;
    } earlier[MOST_ASSIGNMENTS];
    size_t count;
    pg_scan_tick changed_at;
};

/* The length of the name if an assignment is at hand, else 0. */
static size_t assigned_name(const char *at)
{
    size_t length = pg_shell_name_length(at);
    at += length;
    if (length && *at == '[')
        at += strcspn(at, "] \t\n;") + (at[strcspn(at, "] \t\n;")] == ']');
    return at[*at == '+'] == '=' ? length : 0;
}

static void read_elements(struct pg_shell *shell)
{
    shell->at++;
    for (pg_shell_skip_lines(shell); !pg_shell_ends_word(*shell->at); pg_shell_skip_lines(shell)) {
        pg_shell_read_text(shell, PG_SPLIT);
        pg_text_add(&shell->bytes, PG_BREAK);
    }
    if (*shell->at == ')')
        shell->at++;
    else
        pg_shell_stop(shell, "an array is not closed");
}

/* An array that is expanded into a plain value has spaces between its elements. */
static void join_elements(struct pg_shell *shell, size_t offset)
{
    char *bytes = shell->bytes.bytes;
    for (size_t i = offset; i < shell->bytes.length; i++)
        if (bytes[i] == *PG_BREAK)
            bytes[i] = ' ';
        else if (bytes[i] == *PG_NOTHING)
            bytes[i] = *PG_HOLE;
}

/* Makes one word, NAME=value, of any form of assignment. */
static struct pg_symbol *read_assignment(struct pg_shell *shell, size_t length)
{
    const char *name = shell->at;
    size_t offset = shell->bytes.length;
    shell->at = strchr(shell->at + length, '=') + 1;
    pg_text_add_bytes(&shell->bytes, name, length);
    pg_text_add_char(&shell->bytes, '=');

    struct pg_symbol *symbol = pg_shell_symbol(shell, name, length);
    size_t value = shell->bytes.length;
    if (name[length] == '+')
        pg_shell_add_variable(shell, name, length);
    if (*shell->at == '(') {
        if (shell->bytes.length > value)
            pg_text_add(&shell->bytes, PG_BREAK);
        read_elements(shell);
        symbol->was_array = true;
    } else {
        pg_shell_read_text(shell, PG_UNQUOTED);
        join_elements(shell, value);
        /* That sets one element, and leaves the others. */
        symbol->was_array |= name[length] == '[';
        if (symbol->was_array) {
            shell->bytes.length = value;
            pg_text_add(&shell->bytes, PG_HOLE);
        }
    }
    pg_shell_push_word(shell, offset, name);
    return symbol;
}

static void assign(struct pg_shell *shell, size_t length, struct undo *undo)
{
    size_t offset = shell->bytes.length;
    struct pg_symbol *symbol = read_assignment(shell, length);
    if (undo->count < MOST_ASSIGNMENTS) {
        undo->earlier[undo->count].symbol = symbol;
        undo->earlier[undo->count].variable = symbol->variable;
    }
    undo->count++;
    const char *value = shell->bytes.bytes + offset + length + 1;
    pg_shell_assign(shell, symbol, *value ? pg_copy(shell->pool, value) : "");
}

static void undo_assignments(struct pg_shell *shell, struct undo *undo)
{
    if (undo->count > MOST_ASSIGNMENTS) {
        pg_shell_forget_all(shell, "has too many assignments");
    } else if (undo->count) {
        for (size_t i = undo->count; i-- > 0;)
            undo->earlier[i].symbol->variable = undo->earlier[i].variable;
        shell->scopes[shell->depth].changed_at = undo->changed_at;
    }
    undo->count = 0;
}

static bool at_word(const char *at)
{
    return !pg_shell_ends_word(*at) || ((*at == '<' || *at == '>') && at[1] == '(');
}

static bool declares(const struct pg_shell *shell, size_t name)
{
    const char *word = pg_shell_word(shell, name);
    const struct pg_symbol *symbol = pg_shell_find(shell, word, strnlen(word, sizeof "readonly"));
    return symbol && symbol->command && symbol->command->declares;
}

/* Returns the index of the word after the leading assignments. */
static size_t read_words(struct pg_shell *shell)
{
    struct undo undo;
    undo.count = 0;
    undo.changed_at = shell->scopes[shell->depth].changed_at;
    size_t name = shell->word_count;
    for (; *shell->at != '\n'; pg_shell_skip_blanks(shell)) {
        if (pg_shell_read_redirection(shell, shell->scan.binds.count))
            continue;
        if (!at_word(shell->at))
            break;
        size_t length = assigned_name(shell->at);
        if (length && name == shell->word_count) {
            assign(shell, length, &undo);
            name = shell->word_count;
        } else if (length && declares(shell, name)) {
            read_assignment(shell, length);
        } else {
            const char *place = shell->at;
            size_t offset = shell->bytes.length;
            undo_assignments(shell, &undo);
            pg_shell_read_text(shell, PG_SPLIT);
            pg_shell_push_fields(shell, offset, place);
        }
    }
    return name;
}

void pg_shell_read_simple_command(struct pg_shell *shell)
{
    const char *start = shell->at;
    size_t offset = shell->bytes.length;
    struct pg_call call = {.whole.first = shell->word_count};
    call.name = read_words(shell);
    call.whole.end = shell->word_count;
    if (shell->lost_words)
        pg_shell_doubt(shell, "has more words than the scan reads");
    if (call.name < call.whole.end)
        pg_shell_run(shell, &call);
    if (shell->at == start || *shell->at == '(')
        pg_shell_stop(shell, "its syntax is not understood");
    shell->word_count = call.whole.first;
    shell->bytes.length = offset;
    shell->lost_words = false;
}
