/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lua source as a list of lexemes, for finding what it names without running it. */
#ifndef PG_LUA_TOOLS_LEXER_H
#define PG_LUA_TOOLS_LEXER_H

#include "base/list.h"

/* So many empty lexemes stand before and after a list, so that a look at a neighbour is safe. */
#define PG_LEX_MARGIN 6

enum pg_lexeme_kind {
    PG_LEX_NONE,
    PG_LEX_NAME,
    PG_LEX_KEYWORD,
    PG_LEX_STRING, /* its text is what stands between the quotes */
    PG_LEX_OTHER,
};

struct pg_lexeme {
    enum pg_lexeme_kind kind;
    const char *text;
    unsigned line;
};
typedef PG_LIST(struct pg_lexeme) pg_lexemes;

/* Takes any text. */
pg_lexemes pg_lex(struct pg_pool *pool, const char *source);

/* Is it this name, keyword or sign? */
bool pg_lex_is(const struct pg_lexeme *lexeme, const char *text);

/* The argument, if `[table.]function("literal")` starts here; else NULL. */
const char *pg_lex_literal_call(const struct pg_lexeme *lexeme, const char *table,
                                const char *function);

/* Likewise for pilot.read and pilot.lines. */
const char *pg_lex_data_file(const struct pg_lexeme *lexeme);

#endif
