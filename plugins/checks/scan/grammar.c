/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists, pipelines and compound commands: what runs for sure, and whose failure is looked at. */
#include "checks/scan/shell.h"

#include <string.h>

#define HANDLED "The script handles the call's failure."

/* What ended a list of commands. */
enum closer {
    NO_CLOSER,
    END_OF_TEXT,
    PARENTHESIS,
    END_OF_CASE,
    BRACE,
    THEN,
    ELIF,
    ELSE,
    FI,
    DO,
    DONE,
    ESAC,
};

struct keyword {
    const char *word;
    void (*read)(struct pg_shell *shell); /* the rest of a command that starts with it */
    enum closer closes;
};

static enum closer read_list(struct pg_shell *shell);
static void read_command(struct pg_shell *shell);

static bool accept(struct pg_shell *shell, const char *text)
{
    size_t length = 0;
    for (; text[length]; length++)
        if (shell->at[length] != text[length])
            return false;
    shell->at += length;
    return true;
}

static bool accept_word(struct pg_shell *shell, const char *word)
{
    const char *rest = pg_after(shell->at, word);
    return rest && pg_shell_ends_word(*rest) && accept(shell, word);
}

static void require(struct pg_shell *shell, bool well_formed)
{
    if (!well_formed)
        pg_shell_stop(shell, "its syntax is not understood");
}

void pg_shell_skip_lines(struct pg_shell *shell)
{
    for (pg_shell_skip_blanks(shell); *shell->at == '\n'; pg_shell_skip_blanks(shell)) {
        shell->at++;
        if (shell->heredocs.count > shell->first_heredoc)
            pg_shell_read_heredocs(shell);
    }
}

/* NOLINTBEGIN(misc-no-recursion): the grammar is recursive, and pg_shell_descend limits it. */

static enum closer read_branch(struct pg_shell *shell)
{
    pg_shell_open_scope(shell);
    enum closer closer = read_list(shell);
    pg_shell_close_scope(shell);
    return closer;
}

void pg_shell_read_subshell(struct pg_shell *shell)
{
    const char *place = shell->command_place;
    require(shell, read_branch(shell) == PARENTHESIS);
    shell->command_place = place;
}

static void read_group(struct pg_shell *shell)
{
    require(shell, read_list(shell) == BRACE);
}

static void read_if(struct pg_shell *shell)
{
    enum closer closer = ELIF;
    while (closer == ELIF) {
        require(shell, read_branch(shell) == THEN);
        pg_shell_react(shell);
        closer = read_branch(shell);
    }
    require(shell, (closer == ELSE ? read_branch(shell) : closer) == FI);
}

/* A loop may wait for a path, never end, or see other values on its second round. */
static void read_loop(struct pg_shell *shell)
{
    pg_shell_doubt(shell, "is a loop, which the scan does not follow");
    require(shell, read_branch(shell) == DO);
    require(shell, read_branch(shell) == DONE);
}

static void skip_words(struct pg_shell *shell)
{
    for (pg_shell_skip_blanks(shell); !pg_shell_ends_word(*shell->at); pg_shell_skip_blanks(shell))
        pg_shell_skip_text(shell, PG_SPLIT);
}

static void read_for(struct pg_shell *shell)
{
    pg_shell_skip_blanks(shell);
    size_t length = pg_shell_name_length(shell->at);
    if (length) {
        shell->at += length;
        pg_shell_assign(shell, pg_shell_symbol(shell, shell->at - length, length), PG_HOLE);
    } else if (*shell->at == '(') {
        pg_shell_skip_arithmetic(shell);
    }
    pg_shell_skip_lines(shell);
    if (accept_word(shell, "in"))
        skip_words(shell);
    accept(shell, ";");
    read_loop(shell);
}

static void read_case(struct pg_shell *shell)
{
    pg_shell_react(shell);
    pg_shell_skip_blanks(shell);
    pg_shell_skip_text(shell, PG_UNQUOTED);
    pg_shell_skip_lines(shell);
    require(shell, accept_word(shell, "in"));
    enum closer closer = END_OF_CASE;
    while (closer == END_OF_CASE) {
        pg_shell_skip_lines(shell);
        if (accept_word(shell, "esac"))
            return;
        accept(shell, "(");
        do
            skip_words(shell);
        while (accept(shell, "|"));
        require(shell, accept(shell, ")"));
        closer = read_branch(shell);
    }
    require(shell, closer == ESAC);
}

/* Reads the rest of [[ ... ]], where operators compare instead of redirecting. */
static void read_test(struct pg_shell *shell)
{
    for (pg_shell_skip_lines(shell); *shell->at; pg_shell_skip_lines(shell)) {
        if (accept_word(shell, "]]"))
            return;
        if (pg_shell_ends_word(*shell->at))
            shell->at++;
        else
            pg_shell_skip_text(shell, PG_UNQUOTED);
    }
    require(shell, false);
}

/* A function's body is read where it is defined. A call needs only whether it is harmless. */
static void read_function_body(struct pg_shell *shell, const char *name, size_t length)
{
    struct pg_symbol *symbol = pg_shell_symbol(shell, name, length);
    if (symbol->command || symbol->is_function)
        pg_shell_doubt(shell, "gives a command a new meaning");
    struct pg_shell_doubt outer = shell->doubt;
    shell->doubt.cause = NULL;
    pg_shell_skip_lines(shell);
    if (pg_shell_descend(shell)) {
        shell->function_depth++;
        pg_shell_open_scope(shell);
        read_command(shell);
        pg_shell_close_scope(shell);
        shell->function_depth--;
        pg_shell_ascend(shell);
    }
    symbol->is_function = true;
    symbol->is_harmless = !shell->doubt.cause && !shell->depth;
    shell->doubt = outer;
}

static bool read_definition(struct pg_shell *shell, bool after_keyword)
{
    const char *name = shell->at;
    char *at = shell->at;
    while (!pg_shell_ends_word(*at) && *at != '=' && *at != '$' && *at != '"' && *at != '\'')
        at++;
    size_t length = (size_t)(at - name);
    while (*at == ' ' || *at == '\t')
        at++;
    bool has_parentheses = *at == '(' && at[1 + strspn(at + 1, " \t")] == ')';
    if (!length || !(has_parentheses || after_keyword))
        return false;
    shell->at = has_parentheses ? strchr(at, ')') + 1 : at;
    read_function_body(shell, name, length);
    return true;
}

static void read_function(struct pg_shell *shell)
{
    pg_shell_skip_blanks(shell);
    require(shell, read_definition(shell, true));
}

static const struct keyword keywords[] = {
    {"if", read_if, NO_CLOSER},
    {"then", NULL, THEN},
    {"elif", NULL, ELIF},
    {"else", NULL, ELSE},
    {"fi", NULL, FI},
    {"while", read_loop, NO_CLOSER},
    {"until", read_loop, NO_CLOSER},
    {"for", read_for, NO_CLOSER},
    {"select", read_for, NO_CLOSER},
    {"do", NULL, DO},
    {"done", NULL, DONE},
    {"case", read_case, NO_CLOSER},
    {"esac", NULL, ESAC},
    {"{", read_group, NO_CLOSER},
    {"}", NULL, BRACE},
    {"[[", read_test, NO_CLOSER},
    {"function", read_function, NO_CLOSER},
};

static const struct keyword *keyword_at(const struct pg_shell *shell)
{
    const char *at = shell->at;
    if (*at != '{' && *at != '}' && pg_shell_ends_word(at[*at != '\0']))
        return NULL;
    for (size_t i = 0; i < PG_COUNT(keywords); i++) {
        const char *rest = *at == *keywords[i].word ? pg_after(at, keywords[i].word) : NULL;
        if (rest && pg_shell_ends_word(*rest))
            return &keywords[i];
    }
    return NULL;
}

static void read_command(struct pg_shell *shell)
{
    size_t first_bind = shell->scan.binds.count;
    shell->command_place = shell->at;
    const struct keyword *keyword = keyword_at(shell);
    if (keyword && keyword->read) {
        accept(shell, keyword->word);
        keyword->read(shell);
    } else if (shell->at[0] == '(' && shell->at[1] == '(') {
        pg_shell_skip_arithmetic(shell);
    } else if (accept(shell, "(")) {
        pg_shell_read_subshell(shell);
    } else {
        if (!read_definition(shell, false))
            pg_shell_read_simple_command(shell);
        return;
    }
    bool redirected = false;
    for (pg_shell_skip_blanks(shell); pg_shell_read_redirection(shell, first_bind);
         pg_shell_skip_blanks(shell))
        redirected = true;
    if (redirected)
        pg_shell_apply_to_earlier_binds(shell, first_bind);
}

/* What was read since `start` turns out to run in a subshell, so its assignments do not last. */
static void mark_as_subshell(struct pg_shell *shell, pg_scan_tick start)
{
    if (shell->scopes[shell->depth].changed_at > start)
        pg_shell_forget_all(shell, "sets a variable in a subshell");
}

static void read_pipeline(struct pg_shell *shell)
{
    size_t first_bind = shell->scan.binds.count;
    size_t first_container = shell->scan.containers.count;
    pg_scan_tick start = shell->now;
    bool negated = *shell->at == '!' && accept_word(shell, "!");
    if (negated)
        pg_shell_skip_blanks(shell);
    if (*shell->at == 't' && accept_word(shell, "time")) {
        pg_shell_skip_blanks(shell);
        accept_word(shell, "-p");
        pg_shell_skip_blanks(shell);
    }
    read_command(shell);
    if (negated) {
        pg_shell_doubt_binds(shell, first_bind, HANDLED);
        pg_container_mark_handled(shell, first_container);
    }
    if (shell->at[0] != '|' || shell->at[1] == '|')
        return;

    mark_as_subshell(shell, start);
    for (size_t i = first_bind; i < shell->scan.binds.count; i++)
        shell->scan.binds.items[i].ends_job = false;
    while (!pg_after(shell->at, "||") && (accept(shell, "|&") || accept(shell, "|"))) {
        pg_shell_skip_lines(shell);
        pg_shell_open_scope(shell);
        read_command(shell);
        pg_shell_close_scope(shell);
    }
}

static void read_and_or(struct pg_shell *shell)
{
    size_t first_bind = shell->scan.binds.count;
    size_t first_container = shell->scan.containers.count;
    pg_scan_tick start = shell->now;
    read_pipeline(shell);
    while (accept(shell, "&&") || accept(shell, "||")) {
        if (shell->at[-1] == '|')
            pg_container_mark_handled(shell, first_container);
        pg_shell_doubt_binds(shell, first_bind, HANDLED);
        first_bind = shell->scan.binds.count;
        pg_shell_react(shell);
        pg_shell_skip_lines(shell);
        pg_shell_open_scope(shell);
        read_pipeline(shell);
        pg_shell_close_scope(shell);
    }
    if (accept(shell, "&")) {
        mark_as_subshell(shell, start);
        pg_shell_doubt_binds(shell, first_bind, "The call runs in the background.");
    } else if (shell->at[0] == ';' && shell->at[1] != ';' && shell->at[1] != '&') {
        shell->at++;
    }
}

static enum closer read_closer(struct pg_shell *shell)
{
    if (!*shell->at)
        return END_OF_TEXT;
    if (accept(shell, ")"))
        return PARENTHESIS;
    if (*shell->at == ';' && (accept(shell, ";;&") || accept(shell, ";;") || accept(shell, ";&")))
        return END_OF_CASE;
    const struct keyword *keyword = keyword_at(shell);
    if (!keyword || keyword->read)
        return NO_CLOSER;
    accept(shell, keyword->word);
    return keyword->closes;
}

static enum closer read_list(struct pg_shell *shell)
{
    if (!pg_shell_descend(shell))
        return END_OF_TEXT;
    enum closer closer;
    for (pg_shell_skip_lines(shell); (closer = read_closer(shell)) == NO_CLOSER;
         pg_shell_skip_lines(shell))
        read_and_or(shell);
    pg_shell_ascend(shell);
    return closer;
}

/* NOLINTEND(misc-no-recursion) */

void pg_shell_read_script(struct pg_shell *shell)
{
    const char *place = shell->command_place;
    require(shell, read_list(shell) == END_OF_TEXT);
    shell->command_place = place;
}
