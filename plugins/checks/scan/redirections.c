/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Redirections, which make files, and here-documents, whose comments may run commands. */
#include "checks/scan/shell.h"

#include <string.h>

enum effect {
    READS,
    WRITES,
    DUPLICATES, /* or writes, if what follows is no descriptor */
    OPENS_HEREDOC,
};

/* The first match counts, so each operator comes before any that is a prefix of it. */
static const struct {
    const char *text;
    enum effect effect;
} operators[] = {
    {">>", WRITES}, {">&", DUPLICATES},     {">|", WRITES},        {">", WRITES},
    {"<<<", READS}, {"<<-", OPENS_HEREDOC}, {"<<", OPENS_HEREDOC}, {"<>", WRITES},
    {"<&", READS},  {"<", READS},           {"&>>", WRITES},       {"&>", WRITES},
};

/* Quotes are removed from a delimiter, and nothing in it is expanded. */
static void open_heredoc(struct pg_shell *shell, struct pg_heredoc heredoc)
{
    size_t offset = shell->bytes.length;
    char quote = '\0';
    for (; *shell->at && (quote || !pg_shell_ends_word(*shell->at)); shell->at++) {
        char byte = *shell->at;
        if (quote ? byte == quote : byte == '"' || byte == '\'') {
            quote = (char)(quote ^ byte);
            heredoc.quoted = true;
            continue;
        }
        if (!quote && byte == '\\' && shell->at[1]) {
            byte = *++shell->at;
            heredoc.quoted = true;
        }
        pg_text_add_char(&shell->bytes, byte);
    }
    heredoc.delimiter = pg_copy(shell->pool, pg_text_string(&shell->bytes) + offset);
    shell->bytes.length = offset;
    if (shell->heredocs.count < PG_SHELL_DEEPEST)
        PG_PUSH(shell->pool, &shell->heredocs, heredoc);
    else
        pg_shell_stop(shell, "a line opens too many here-documents");
}

static void read_target(struct pg_shell *shell, enum effect effect)
{
    size_t offset = shell->bytes.length;
    pg_shell_read_text(shell, PG_UNQUOTED);
    const char *target = pg_text_string(&shell->bytes) + offset;
    if (effect == DUPLICATES && !target[strspn(target, "0123456789-")])
        effect = READS;
    bool is_file =
        *target == '/' ? !pg_equal(target, "/dev/null") : *target != *PG_HOLE || target[1] != '(';
    if (effect != READS && is_file)
        pg_shell_use_path(shell, strpbrk(target, "*?[" PG_BREAK PG_NOTHING) ? PG_HOLE : target,
                          PG_PATH_MADE);
    shell->bytes.length = offset;
}

bool pg_shell_read_redirection(struct pg_shell *shell, size_t first_bind)
{
    char *at = shell->at;
    while (*at >= '0' && *at <= '9')
        at++;
    if ((*at != '<' && *at != '>' && *at != '&') || at[1] == '(' || (*at == '&' && at > shell->at))
        return false;
    for (size_t i = 0; i < PG_COUNT(operators); i++) {
        const char *text = operators[i].text;
        const char *rest =
            at[0] == text[0] && (!text[1] || at[1] == text[1]) ? pg_after(at, text) : NULL;
        if (!rest)
            continue;
        shell->at = at + (rest - at);
        pg_shell_skip_blanks(shell);
        if (operators[i].effect == OPENS_HEREDOC)
            open_heredoc(shell, (struct pg_heredoc){.strips_tabs = rest[-1] == '-',
                                                    .place = at,
                                                    .first_bind = first_bind});
        else
            read_target(shell, operators[i].effect);
        return true;
    }
    return false;
}

/* Lines such as #!/bin/sh and #SBATCH only look like comments. */
static bool starts_comment(const char *at, const char *line)
{
    if (at > line)
        return at[-1] == ' ' || at[-1] == '\t';
    return !pg_after(at, "#!") && !pg_after(at, "#SBATCH") && !pg_after(at, "#PBS");
}

static bool runs_command(const char *at)
{
    return *at == '`' || (at[1] == '(' && at[2] != '(');
}

static void note_command(struct pg_shell *shell)
{
    if (shell->scan.heredoc_commands.count < PG_SCAN_MOST)
        PG_PUSH(shell->pool, &shell->scan.heredoc_commands,
                (struct pg_heredoc_command){.line = pg_shell_line(shell, shell->at)});
}

/*
 * To the shell, quotes and comments here are plain text; they show what the author meant. A command
 * in such a comment fails without ending the script, even under set -e.
 */
static void read_body_line(struct pg_shell *shell)
{
    const char *line = shell->at;
    size_t offset = shell->bytes.length;
    char quote = '\0';
    bool in_comment = false;
    bool noted = false;
    while (*shell->at && *shell->at != '\n') {
        char byte = *shell->at;
        if (byte == '$' || byte == '`') {
            if (in_comment && !noted && runs_command(shell->at)) {
                note_command(shell);
                noted = true;
            }
            shell->command_place = shell->at;
            pg_shell_read_expansion(shell, PG_QUOTED);
            shell->bytes.length = offset;
            continue;
        }
        if (quote ? byte == quote : byte == '"' || byte == '\'')
            quote = (char)(quote ^ byte);
        in_comment |= byte == '#' && !quote && starts_comment(shell->at, line);
        shell->at += byte == '\\' && shell->at[1] ? 2 : 1;
    }
}

static void read_body(struct pg_shell *shell)
{
    pg_shell_open_scope(shell);
    for (read_body_line(shell); *shell->at; read_body_line(shell))
        shell->at++;
    pg_shell_close_scope(shell);
}

/* Returns the start of the line that ends it, and sets `after` to the start of the next. */
static char *find_delimiter(char *line, const struct pg_heredoc *heredoc, char **after)
{
    while (*line) {
        char *at = line;
        while (heredoc->strips_tabs && *at == '\t')
            at++;
        const char *rest = pg_after(at, heredoc->delimiter);
        while (*at && *at != '\n')
            at += *at == '\\' && at[1] && !heredoc->quoted ? 2 : 1;
        *after = at + (*at == '\n');
        if (rest == at)
            return line;
        line = *after;
    }
    return *after = line;
}

static void expand_heredoc(struct pg_shell *shell, const struct pg_heredoc *heredoc, char *end)
{
    struct pg_scan *scan = &shell->scan;
    struct pg_scan before = *scan;
    pg_scan_tick start = shell->now;
    pg_shell_read_up_to(shell, end, read_body);
    if (shell->busy_at > start || scan->paths.count > before.paths.count)
        pg_shell_apply_to_earlier_binds(shell, heredoc->first_bind);
    for (size_t i = before.heredoc_commands.count; i < scan->heredoc_commands.count; i++)
        if (!scan->heredoc_commands.items[i].opening_line)
            scan->heredoc_commands.items[i].opening_line = pg_shell_line(shell, heredoc->place);
}

/* The text may be a script for another shell. */
static void look_for_call(struct pg_shell *shell)
{
    const char *place = shell->command_place;
    if ((shell->command_place = pg_find_call_in_text(shell->at)))
        pg_shell_add_unread_call(shell, NULL);
    shell->command_place = place;
}

static void read_heredoc(struct pg_shell *shell, const struct pg_heredoc *heredoc, char *end)
{
    char *start = shell->at;
    size_t calls = shell->calls + shell->scan.unread_calls.count;
    if (!heredoc->quoted)
        expand_heredoc(shell, heredoc, end);
    if (shell->calls + shell->scan.unread_calls.count == calls) {
        shell->at = start;
        pg_shell_read_up_to(shell, end, look_for_call);
    }
}

void pg_shell_read_heredocs(struct pg_shell *shell)
{
    for (size_t i = shell->first_heredoc; i < shell->heredocs.count; i++) {
        struct pg_heredoc heredoc = shell->heredocs.items[i];
        char *after;
        char *end = find_delimiter(shell->at, &heredoc, &after);
        /* One inside another has been searched before. */
        if (shell->in_part && !pg_shell_spend(shell, 4 * (size_t)(end - shell->at)))
            break;
        read_heredoc(shell, &heredoc, end);
        shell->at = after;
    }
    shell->heredocs.count = shell->first_heredoc;
}
