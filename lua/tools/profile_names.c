/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/tools/profile_names.h"

#include <string.h>

#include "lua/file_table.h"
#include "lua/request.h"
#include "lua/tools/scopes.h"

/* The lexer leaves escapes as they are written, so such a string is passed over. */
static void report(const char *file, const struct pg_lexeme *name, const char *use)
{
    if (name->kind == PG_LEX_STRING && !strchr(name->text, '\\') &&
        pg_lua_request_add_answer(PG_WIRE_LINT_PROFILE, name->text) &&
        pg_lua_request_add_answer(PG_WIRE_LINT_PROFILE_USE, use))
        pg_lua_request_add_answer(
            PG_WIRE_LINT_PROFILE_PLACE,
            pg_format(&pg_lua_request.pool, "%s:%u: ", pg_file_table_path(file), name->line));
}

static bool is_comparison(const struct pg_lexeme *lexeme)
{
    return pg_lex_is(lexeme, "==") || pg_lex_is(lexeme, "~=");
}

static void report_compared(const char *file, const struct pg_use *use)
{
    if ((use->role != PG_JOB && use->role != PG_MAYBE_JOB) || !pg_equal(use->member, "profile"))
        return;
    const struct pg_lexeme *after = use->name + (pg_lex_is(use->name + 1, ".") ? 3 : 4);
    if (is_comparison(after) && !pg_lex_is(after + 2, ".."))
        report(file, after + 1, "compared");
    else if (is_comparison(use->name - 1) && !pg_lex_is(use->name - 3, "..") &&
             !pg_lex_is(after, ":") && !pg_lex_is(after, ".."))
        report(file, use->name - 2, "compared");
}

static bool opens_block(const struct pg_lexeme *lexeme)
{
    return pg_lex_is(lexeme, "function") || pg_lex_is(lexeme, "if") || pg_lex_is(lexeme, "do");
}

/* Returns the `end` of the block that opens here, or the place after the last lexeme. */
static const struct pg_lexeme *end_of_block(const struct pg_lexeme *at)
{
    for (size_t depth = 0; at->kind != PG_LEX_NONE; at++) {
        depth += opens_block(at);
        if (pg_lex_is(at, "end") && --depth == 0)
            break;
    }
    return at;
}

static bool ends_return(const struct pg_lexeme *lexeme)
{
    return pg_lex_is(lexeme, "end") || pg_lex_is(lexeme, "else") || pg_lex_is(lexeme, "elseif") ||
           pg_lex_is(lexeme, "until") || pg_lex_is(lexeme, ";");
}

/* As in `return "a"` and `return x and "a" or "b"`, but not in a function inside this one. */
static void report_returned(const char *file, const struct pg_lexeme *function)
{
    const struct pg_lexeme *end = end_of_block(function);
    bool returns = false;
    for (const struct pg_lexeme *at = function + 1; at < end; at++) {
        if (pg_lex_is(at, "function"))
            at = end_of_block(at);
        returns = pg_lex_is(at, "return") || (returns && !ends_return(at));
        bool starts_value = pg_lex_is(at, "return") || pg_lex_is(at, "and") || pg_lex_is(at, "or");
        if (returns && starts_value && (ends_return(at + 2) || pg_lex_is(at + 2, "or")))
            report(file, at + 1, "returned");
    }
}

static void report_file(const struct pg_policy_file *file)
{
    pg_uses uses =
        pg_scopes_resolve(&pg_lua_request.pool, pg_lex(&pg_lua_request.pool, file->text));
    PG_EACH (use, uses) {
        report_compared(file->name, use);
        if (!pg_lex_is(use->name, pg_hook_names[PG_HOOK_CLASSIFY]))
            continue;
        if (pg_lex_is(use->name - 1, "function"))
            report_returned(file->name, use->name - 1);
        else if (pg_lex_is(use->name + 1, "=") && pg_lex_is(use->name + 2, "function"))
            report_returned(file->name, use->name + 2);
    }
}

void pg_profile_names_report(void)
{
    pg_policy_files files = pg_file_table_all();
    PG_EACH (file, files)
        if (file->is_lua)
            report_file(file);
}
