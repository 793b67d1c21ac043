/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a dollar sign, a backtick or a tilde turns into. */
#include "checks/scan/shell.h"

#include <string.h>

/* Once this many bytes have been expanded, every value is a hole. A split byte counts for more. */
#define MOST_EXPANDED (8 * 1024 * 1024)
#define SPLIT_COST 8
#define MOST_SEPARATORS 8

struct parameter {
    const char *name;
    size_t length;
    bool all_elements;
    bool opaque; /* its value is used in a way that the scan does not follow */
};

static void add_hole(struct pg_shell *shell, const char *name, size_t length)
{
    pg_text_add_bytes(&shell->bytes, PG_HOLE "$", 2);
    pg_text_add_bytes(&shell->bytes, name, length);
}

static void add_unknown_output(struct pg_shell *shell)
{
    add_hole(shell, "(...)", strlen("(...)"));
}

static const char *separators_of(struct pg_shell *shell)
{
    enum pg_knowledge knowledge = pg_shell_knows(shell, shell->separators);
    const char *value = shell->separators->variable.value;
    if (knowledge == PG_VALUE_SET && strnlen(value, MOST_SEPARATORS) < MOST_SEPARATORS &&
        !pg_has_hole(value))
        return value;
    if (knowledge != PG_VALUE_UNSET)
        pg_shell_doubt_later_calls(shell, "splits words by an IFS that the scan cannot tell");
    return " \t\n";
}

/* Only white space splits. Another separator, like a pattern, leaves the word unknown. */
static void add_split(struct pg_shell *shell, const char *value, size_t length)
{
    const char *separators = separators_of(shell);
    size_t offset = shell->bytes.length;
    pg_text_add_bytes(&shell->bytes, value, length);
    char *text = pg_text_string(&shell->bytes) + offset;
    for (char *at = text; *at; at++)
        if ((*at == ' ' || *at == '\t' || *at == '\n') && strchr(separators, *at))
            *at = *PG_BREAK;
    if (strpbrk(text, "*?[") || strpbrk(text, separators))
        pg_text_add(&shell->bytes, PG_HOLE);
}

/* Slurm and a site's prolog give these to a job late, and `explain` never sees them. */
static bool may_appear(const struct parameter *parameter)
{
    return pg_after(parameter->name, "SLURM") || pg_after(parameter->name, "TMP") ||
           pg_after(parameter->name, "BASH") || pg_after(parameter->name, "CUDA_");
}

static bool outlives_modules(const struct parameter *parameter)
{
    return pg_is_one_of(parameter->name, parameter->length, "HOME USER LOGNAME PWD") ||
           pg_after(parameter->name, "SLURM");
}

static enum pg_knowledge look_up(struct pg_shell *shell, const struct parameter *parameter,
                                 const char **value)
{
    if (parameter->opaque)
        return PG_VALUE_UNKNOWN;
    const struct pg_symbol *symbol = pg_shell_find(shell, parameter->name, parameter->length);
    enum pg_knowledge knowledge = pg_shell_knows(shell, symbol);
    if (knowledge == PG_VALUE_ABSENT) {
        bool unseen = shell->forgot_at || shell->loaded_module_at || shell->function_depth;
        return unseen || may_appear(parameter) ? PG_VALUE_UNKNOWN : knowledge;
    }
    if (symbol->variable.set_at < shell->loaded_module_at && !shell->doubt.cause &&
        !outlives_modules(parameter))
        pg_shell_doubt_later_calls(shell,
                                   "uses a variable that a module or BASH_ENV may have changed");
    *value = symbol->variable.value;
    return knowledge;
}

/* Even an absent variable is a hole: a prolog may yet set it. */
static void add_parameter(struct pg_shell *shell, const struct parameter *parameter,
                          unsigned quoting)
{
    const char *value = NULL;
    enum pg_knowledge knowledge = look_up(shell, parameter, &value);
    if (knowledge == PG_VALUE_UNSET)
        return;
    if (knowledge != PG_VALUE_SET || shell->expanded > MOST_EXPANDED) {
        add_hole(shell, parameter->name, parameter->length);
        return;
    }
    size_t length = (size_t)(strchrnul(value, parameter->all_elements ? '\0' : *PG_BREAK) - value);
    length -= length && value[length - 1] == *PG_BREAK;
    shell->expanded += length * (quoting & PG_SPLIT ? SPLIT_COST : 1);
    if (quoting & PG_SPLIT)
        add_split(shell, value, length);
    else if (parameter->all_elements && !length && (quoting & PG_QUOTED))
        pg_text_add(&shell->bytes, PG_BREAK);
    else
        pg_text_add_bytes(&shell->bytes, value, length);
}

void pg_shell_add_variable(struct pg_shell *shell, const char *name, size_t length)
{
    struct parameter parameter = {.name = name, .length = length, .all_elements = true};
    if (pg_shell_knows(shell, pg_shell_find(shell, name, length)) != PG_VALUE_ABSENT ||
        shell->forgot_at)
        add_parameter(shell, &parameter, PG_UNQUOTED);
}

/* ${!NAME} may stand for any variable. */
static bool may_name_watched(const struct pg_shell *shell, const struct parameter *parameter)
{
    return shell->watched &&
           (pg_after(parameter->name - 1, "{!") ||
            pg_shell_find(shell, parameter->name, parameter->length) == shell->watched);
}

static struct parameter read_parameter(struct pg_shell *shell)
{
    struct parameter parameter = {.name = shell->at, .length = pg_shell_name_length(shell->at)};
    if (!parameter.length && *shell->at && strchr("0123456789@*#?$!-", *shell->at)) {
        parameter.length = 1;
        parameter.opaque = true;
    }
    shell->at += parameter.length;
    if (may_name_watched(shell, &parameter))
        pg_watched_use(shell);
    return parameter;
}

static void assign_default(struct pg_shell *shell, const struct parameter *parameter,
                           unsigned quoting)
{
    size_t offset = shell->bytes.length;
    pg_shell_read_text(shell, quoting & ~(unsigned)PG_SPLIT);
    const char *value = pg_text_string(&shell->bytes) + offset;
    pg_shell_assign(shell, pg_shell_symbol(shell, parameter->name, parameter->length),
                    pg_copy(shell->pool, value));
    shell->bytes.length = offset;
}

/* The operand of an operator that may not need it. */
static void skip_operand(struct pg_shell *shell, unsigned quoting)
{
    pg_shell_open_scope(shell);
    pg_shell_skip_text(shell, quoting);
    pg_shell_close_scope(shell);
}

/* Reads the rest of ${NAME-word} and its kin, with or without the colon. */
static void read_choice(struct pg_shell *shell, const struct parameter *parameter, unsigned quoting)
{
    bool needs_text = *shell->at == ':';
    char choice = shell->at[needs_text];
    shell->at += needs_text + 1;
    const char *value = NULL;
    enum pg_knowledge knowledge = look_up(shell, parameter, &value);
    if (knowledge == PG_VALUE_SET && needs_text && value[*value == *PG_NOTHING] == *PG_HOLE)
        knowledge = PG_VALUE_UNKNOWN;
    bool set = knowledge == PG_VALUE_SET && (!needs_text || value[*value == *PG_NOTHING]);

    if (knowledge != PG_VALUE_UNKNOWN && choice == (set ? '+' : '-')) {
        pg_shell_read_text(shell, quoting);
        return;
    }
    if (knowledge != PG_VALUE_UNKNOWN && choice == '=' && !set)
        assign_default(shell, parameter, quoting);
    else
        skip_operand(shell, quoting);
    if (knowledge == PG_VALUE_UNKNOWN && choice == '=' && !parameter->opaque)
        pg_shell_assign(shell, pg_shell_symbol(shell, parameter->name, parameter->length), PG_HOLE);
    if (knowledge == PG_VALUE_UNKNOWN)
        add_hole(shell, parameter->name, parameter->length);
    else if (choice != '+')
        add_parameter(shell, parameter, quoting);
}

static void read_braced(struct pg_shell *shell, unsigned quoting)
{
    struct parameter parameter = read_parameter(shell);
    parameter.all_elements =
        pg_after(shell->at, "[@]") || (pg_after(shell->at, "[*]") && (quoting & PG_SPLIT));
    if (parameter.all_elements || pg_after(shell->at, "[0]"))
        shell->at += strlen("[@]");

    char choice = shell->at[*shell->at == ':'];
    parameter.opaque |= !parameter.length;
    if (choice && strchr("-=+?", choice)) {
        read_choice(shell, &parameter, quoting | PG_BRACED);
    } else {
        parameter.opaque |= *shell->at != '}';
        pg_shell_skip_text(shell, quoting | PG_BRACED);
        add_parameter(shell, &parameter, quoting);
    }
    if (*shell->at == '}')
        shell->at++;
    else
        pg_shell_stop(shell, "a brace is not closed");
}

static void forget_names(struct pg_shell *shell, const char *from, const char *to)
{
    while (from < to && *shell->at) {
        size_t length = pg_shell_name_length(from);
        if (length)
            pg_shell_assign(shell, pg_shell_symbol(shell, from, length), PG_HOLE);
        from += length + 1;
    }
}

void pg_shell_skip_arithmetic(struct pg_shell *shell)
{
    const char *start = shell->at;
    char *at = shell->at;
    bool assigns = false;
    for (size_t open = 0; *at && (open || at == start); at++) {
        open += (size_t)((*at == '(') - (*at == ')'));
        assigns |= *at == '=' || ((*at == '+' || *at == '-') && at[1] == *at);
        if (*at == '`' || (*at == '$' && at[1] == '('))
            pg_shell_doubt(shell, "runs a command that the scan does not read");
    }
    shell->at = at;
    if (at - start < 2 || at[-2] != ')')
        pg_shell_doubt(shell, "has parentheses that the scan does not read");
    if (assigns)
        forget_names(shell, start, at);
}

static void read_backticks(struct pg_shell *shell)
{
    char *end = ++shell->at;
    for (; *end && *end != '`'; end++)
        if (*end == '\\' && end[1]) {
            pg_shell_doubt(shell, "runs a command that the scan does not read");
            end++;
        }
    if (!*end) {
        pg_shell_stop(shell, "a backtick is not closed");
        return;
    }
    pg_shell_open_scope(shell);
    pg_shell_read_up_to(shell, end, pg_shell_read_script);
    pg_shell_close_scope(shell);
    shell->at++;
}

/* Reads $'...'. */
static void read_c_string(struct pg_shell *shell)
{
    static const char escapes[] = "nt\\'\"";
    for (shell->at += 2; *shell->at && *shell->at != '\''; shell->at++) {
        char byte = *shell->at;
        if (byte == '\\' && shell->at[1]) {
            const char *escape = strchr(escapes, *++shell->at);
            byte = *(escape ? &"\n\t\\'\""[escape - escapes] : PG_HOLE);
        }
        pg_text_add_char(&shell->bytes, byte);
    }
    if (*shell->at)
        shell->at++;
    else
        pg_shell_stop(shell, "a quote is not closed");
}

/* Is the substitution from `start` to here one command, dirname, with nothing redirected? */
static bool is_lone_dirname(const struct pg_shell *shell, const char *start)
{
    const char *rest = pg_after(start, *start == '`' ? "`dirname " : "$(dirname ");
    return rest && rest + strcspn(rest, "|&;<>()`\n") == shell->at - 1;
}

static void read_substitution(struct pg_shell *shell, unsigned quoting)
{
    const char *rest = pg_after(shell->at, *shell->at == '`' ? "`pwd`" : "$(pwd)");
    if (rest) {
        shell->at += rest - shell->at;
        add_parameter(shell, &(struct parameter){.name = "PWD", .length = 3}, quoting);
        return;
    }
    const char *start = shell->at;
    shell->printed = NULL;
    if (*shell->at == '`') {
        read_backticks(shell);
    } else if (shell->at[2] == '(') {
        shell->at++;
        pg_shell_skip_arithmetic(shell);
    } else {
        shell->at += 2;
        pg_shell_read_subshell(shell);
    }
    if (!shell->printed || !is_lone_dirname(shell, start))
        add_unknown_output(shell);
    else if (quoting & PG_SPLIT)
        add_split(shell, shell->printed, strlen(shell->printed));
    else
        pg_text_add(&shell->bytes, shell->printed);
}

void pg_shell_read_expansion(struct pg_shell *shell, unsigned quoting)
{
    char next = shell->at[1];
    if (!pg_shell_descend(shell))
        return;
    if (*shell->at == '`' || next == '(') {
        read_substitution(shell, quoting);
    } else if (next == '{') {
        shell->at += 2;
        read_braced(shell, quoting);
    } else if (next == '\'' && !(quoting & PG_QUOTED)) {
        read_c_string(shell);
        if (quoting & PG_SPLIT)
            pg_text_add(&shell->bytes, PG_NOTHING);
    } else {
        shell->at++;
        struct parameter parameter = read_parameter(shell);
        if (parameter.length)
            add_parameter(shell, &parameter, quoting);
        else if (next == '[')
            add_unknown_output(shell);
        else if (next != '"' || (quoting & PG_QUOTED))
            pg_text_add_char(&shell->bytes, '$');
    }
    pg_shell_ascend(shell);
}

void pg_shell_read_tilde(struct pg_shell *shell)
{
    char next = *++shell->at;
    if (next == '/' || next == ':' || pg_shell_ends_word(next))
        add_parameter(shell, &(struct parameter){.name = "HOME", .length = 4}, PG_UNQUOTED);
    else
        pg_text_add(&shell->bytes, PG_HOLE "~");
}
