/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Words: quotes, escapes, patterns, and splitting into fields. */
#include "checks/scan/shell.h"

#include <limits.h>
#include <string.h>

const unsigned char pg_byte_kinds[UCHAR_MAX + 1] = {
    ['\0'] = PG_DELIMITER, [' '] = PG_DELIMITER, ['\t'] = PG_DELIMITER, ['\n'] = PG_DELIMITER,
    [';'] = PG_DELIMITER,  ['&'] = PG_DELIMITER, ['|'] = PG_DELIMITER,  ['<'] = PG_DELIMITER,
    ['>'] = PG_DELIMITER,  ['('] = PG_DELIMITER, [')'] = PG_DELIMITER,  ['\\'] = PG_SPECIAL,
    ['\''] = PG_SPECIAL,   ['"'] = PG_SPECIAL,   ['$'] = PG_SPECIAL,    ['`'] = PG_SPECIAL,
    ['*'] = PG_SPECIAL,    ['?'] = PG_SPECIAL,   ['['] = PG_SPECIAL,    ['{'] = PG_SPECIAL,
    ['}'] = PG_SPECIAL,    ['~'] = PG_SPECIAL,
};

/* Most words are so short that a call to append them would cost more than all else. */
static void add(struct pg_text *text, const char *bytes, size_t length)
{
    if (length > 8 || text->length + length >= text->capacity)
        pg_text_add_bytes(text, bytes, length);
    else
        while (length--)
            text->bytes[text->length++] = *bytes++;
}

static void take(struct pg_shell *shell, size_t length)
{
    add(&shell->bytes, shell->at, length);
    shell->at += length;
}

static void read_escape(struct pg_shell *shell, unsigned quoting)
{
    char next = shell->at[1];
    if (next == '\n') {
        shell->at += 2;
        return;
    }
    bool escapes =
        !(quoting & PG_QUOTED) || strchr("$`\"\\", next) || (next == '}' && (quoting & PG_BRACED));
    shell->at += next && escapes;
    take(shell, 1);
}

/* NOLINTBEGIN(misc-no-recursion): quotes nest only through expansions, whose depth is limited. */
static void read_quoted(struct pg_shell *shell, unsigned quoting)
{
    char quote = *shell->at++;
    size_t length = shell->bytes.length;
    if (quote == '"')
        pg_shell_read_text(shell, PG_QUOTED);
    else
        take(shell, (size_t)(strchrnul(shell->at, quote) - shell->at));
    if (*shell->at != quote) {
        pg_shell_stop(shell, "a quote is not closed");
        return;
    }
    shell->at++;
    if (shell->bytes.length == length && (quoting & PG_SPLIT))
        pg_text_add_char(&shell->bytes, *PG_NOTHING);
}

/* A lone bracket and {} match only themselves. */
static bool starts_pattern(const char *at)
{
    return *at == '*' || *at == '?' || (*at == '[' && !pg_shell_ends_word(at[1])) ||
           (*at == '{' && at[1] != '}');
}

static void read_special(struct pg_shell *shell, unsigned quoting, const char *start)
{
    const char *at = shell->at;
    bool quoted = quoting & PG_QUOTED;
    if (*at == '\\') {
        read_escape(shell, quoting);
    } else if (*at == '"' || (*at == '\'' && !quoted)) {
        read_quoted(shell, quoting);
    } else if (*at == '$' || *at == '`') {
        pg_shell_read_expansion(shell, quoting);
    } else if (*at == '~' && !quoted &&
               (at == start || (quoting == PG_UNQUOTED && at[-1] == ':'))) {
        pg_shell_read_tilde(shell);
    } else if ((quoting & PG_SPLIT) && (*at == ' ' || *at == '\t' || *at == '\n')) {
        pg_text_add_char(&shell->bytes, *PG_BREAK);
        shell->at++;
    } else {
        /* Shells disagree on a tilde inside a word that looks like an assignment. */
        bool doubtful_tilde = *at == '~' && at > start && (at[-1] == '=' || at[-1] == ':');
        if ((quoting & PG_SPLIT) && (starts_pattern(at) || doubtful_tilde))
            pg_text_add_char(&shell->bytes, *PG_HOLE);
        take(shell, 1);
    }
}

/* Reads <(...), >(...), or the group of a pattern such as @(a|b). False if none is at hand. */
static bool read_parentheses(struct pg_shell *shell, const char *start)
{
    const char *at = shell->at;
    if ((*at == '<' || *at == '>') && at[1] == '(') {
        shell->at += 2;
        pg_shell_read_subshell(shell);
    } else if (*at == '(' && at > start && strchr("@!?*+", at[-1])) {
        pg_shell_skip_arithmetic(shell);
    } else {
        return false;
    }
    pg_text_add(&shell->bytes, PG_HOLE "(...)");
    return true;
}

static bool ends_text(char byte, unsigned quoting)
{
    if (quoting & (PG_BRACED | PG_QUOTED))
        return !byte || byte == (quoting & PG_BRACED ? '}' : '"');
    return pg_shell_ends_word(byte);
}

void pg_shell_read_text(struct pg_shell *shell, unsigned quoting)
{
    const char *start = shell->at;
    for (;;) {
        size_t length = 0;
        while (pg_byte_kinds[(unsigned char)shell->at[length]] == PG_ORDINARY)
            length++;
        if (length)
            take(shell, length);
        if (!ends_text(*shell->at, quoting))
            read_special(shell, quoting, start);
        else if ((quoting & (PG_BRACED | PG_QUOTED)) || !read_parentheses(shell, start))
            return;
    }
}

/* NOLINTEND(misc-no-recursion) */

void pg_shell_skip_text(struct pg_shell *shell, unsigned quoting)
{
    size_t length = shell->bytes.length;
    pg_shell_read_text(shell, quoting);
    shell->bytes.length = length;
}

static void push(struct pg_shell *shell, size_t offset, const char *place)
{
    if (shell->word_count < PG_SHELL_MOST_WORDS)
        shell->words[shell->word_count++] = (struct pg_word){offset, place};
    else
        shell->lost_words = true;
}

void pg_shell_push_word(struct pg_shell *shell, size_t offset, const char *place)
{
    add(&shell->bytes, "", 1);
    push(shell, offset, place);
}

void pg_shell_push_fields(struct pg_shell *shell, size_t offset, const char *place)
{
    add(&shell->bytes, PG_BREAK, 1);
    char *bytes = shell->bytes.bytes;
    size_t length = shell->bytes.length;
    size_t to = offset;
    bool in_field = false;
    for (size_t from = offset; from < length; from++) {
        if (bytes[from] != *PG_BREAK) {
            in_field = true;
            if (bytes[from] != *PG_NOTHING)
                bytes[to++] = bytes[from];
        } else if (in_field) {
            bytes[to++] = '\0';
            push(shell, offset, place);
            offset = to;
            in_field = false;
        }
    }
    shell->bytes.length = to;
}

const char *pg_shell_word(const struct pg_shell *shell, size_t index)
{
    return shell->bytes.bytes + shell->words[index].offset;
}
