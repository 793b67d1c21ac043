/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/tools/lexer.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

static const char *const keywords[] = {
    "and",      "break",  "do",   "else", "elseif", "end",   "false", "for",
    "function", "goto",   "if",   "in",   "local",  "nil",   "not",   "or",
    "repeat",   "return", "then", "true", "until",  "while",
};

static enum pg_lexeme_kind kind_of_word(const char *word)
{
    for (size_t i = 0; i < PG_COUNT(keywords); i++)
        if (pg_equal(keywords[i], word))
            return PG_LEX_KEYWORD;
    return isdigit((unsigned char)*word) ? PG_LEX_OTHER : PG_LEX_NAME;
}

/* The length of the bracket, such as [==[, that `sign` makes here; or 0. */
static size_t long_bracket(const char *at, char sign)
{
    size_t level = *at == sign ? strspn(at + 1, "=") : 0;
    return *at == sign && at[level + 1] == sign ? level + 2 : 0;
}

/* Each of these returns the length of what starts at `at`. */

static size_t long_string(const char *at)
{
    size_t bracket = long_bracket(at, '[');
    for (const char *end = at + bracket; (end = strchr(end, ']')); end++)
        if (long_bracket(end, ']') == bracket)
            return (size_t)(end - at) + bracket;
    return strlen(at);
}

static size_t quoted_string(const char *at)
{
    size_t length = 1;
    while (at[length] && at[length] != *at)
        length += at[length] == '\\' && at[length + 1] ? 2 : 1;
    return at[length] ? length + 1 : length;
}

static size_t blank(const char *at)
{
    if (!pg_after(at, "--"))
        return isspace((unsigned char)*at) != 0;
    return long_bracket(at + 2, '[') ? 2 + long_string(at + 2) : strcspn(at, "\n");
}

static size_t word(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_' ||
           (at[length] == '.' && isdigit((unsigned char)*at)))
        length++;
    return length;
}

static size_t sign(const char *at)
{
    if (*at == '.')
        return strspn(at, ".");
    return (strchr("=~<>", *at) && at[1] == '=') || pg_after(at, "::") ? 2 : 1;
}

static size_t read_lexeme(struct pg_pool *pool, const char *at, struct pg_lexeme *lexeme)
{
    size_t quote = *at == '"' || *at == '\'' ? 1 : long_bracket(at, '[');
    if (quote) {
        size_t length = quote == 1 ? quoted_string(at) : long_string(at);
        lexeme->kind = PG_LEX_STRING;
        lexeme->text = pg_copy_bytes(pool, at + quote, length > 2 * quote ? length - 2 * quote : 0);
        return length;
    }
    size_t letters = word(at);
    lexeme->text = pg_copy_bytes(pool, at, letters ? letters : sign(at));
    lexeme->kind = letters ? kind_of_word(lexeme->text) : PG_LEX_OTHER;
    return strlen(lexeme->text);
}

static void add_margin(struct pg_pool *pool, pg_lexemes *lexemes)
{
    for (int i = 0; i < PG_LEX_MARGIN; i++)
        PG_PUSH(pool, lexemes, (struct pg_lexeme){.text = ""});
}

pg_lexemes pg_lex(struct pg_pool *pool, const char *source)
{
    pg_lexemes lexemes = {0};
    add_margin(pool, &lexemes);
    unsigned line = 1;
    for (const char *at = *source == '#' ? source + strcspn(source, "\n") : source; *at;) {
        size_t length = blank(at);
        if (!length) {
            struct pg_lexeme lexeme = {.line = line};
            length = read_lexeme(pool, at, &lexeme);
            PG_PUSH(pool, &lexemes, lexeme);
        }
        for (; length > 0; length--)
            line += *at++ == '\n';
    }
    size_t count = lexemes.count - PG_LEX_MARGIN;
    add_margin(pool, &lexemes);
    return (pg_lexemes){.items = lexemes.items + PG_LEX_MARGIN, .count = count};
}

bool pg_lex_is(const struct pg_lexeme *lexeme, const char *text)
{
    return lexeme->kind != PG_LEX_STRING && strcmp(lexeme->text, text) == 0;
}

const char *pg_lex_literal_call(const struct pg_lexeme *lexeme, const char *table,
                                const char *function)
{
    const struct pg_lexeme *name = table ? lexeme + 2 : lexeme;
    if (table && !(pg_lex_is(lexeme, table) && pg_lex_is(lexeme + 1, ".")))
        return NULL;
    if (!pg_lex_is(name, function) || pg_lex_is(lexeme - 1, ".") || pg_lex_is(lexeme - 1, ":"))
        return NULL;
    const struct pg_lexeme *argument =
        pg_lex_is(name + 1, "(") && pg_lex_is(name + 3, ")") ? name + 2 : name + 1;
    return argument->kind == PG_LEX_STRING ? argument->text : NULL;
}

const char *pg_lex_data_file(const struct pg_lexeme *lexeme)
{
    const char *name = pg_lex_literal_call(lexeme, "pilot", "read");
    return name ? name : pg_lex_literal_call(lexeme, "pilot", "lines");
}
