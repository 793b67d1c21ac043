/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/job_submit_lua/lint.h"

#include "base/pairs_codec.h"
#include "base/text.h"
#include "job_submit_lua/protocol.h"
#include "lua/tools/lexer.h"

/* What a variable holds: nothing that is known, a record of some kind, or a table of them. */
struct holding {
    const char *kind;
    bool is_table;
};

struct variable {
    const char *name;
    struct holding holding;
    unsigned depth; /* of its block */
};

struct linter {
    struct pg_pool *pool;
    pg_pairs names;
    pg_pairs *reply;
    const char *path;
    PG_LIST(struct variable) variables; /* those in scope, the innermost last */
    unsigned depth;
};

/* In the order of slurm_job_modify's. A helper's parameters go by these usual names. */
static const struct variable parameters[] = {
    {"job_desc", {"request", false}, 0},
    {"job_rec", {"job", false}, 0},
    {"part_list", {"partition", true}, 0},
};

static void declare(struct linter *linter, const char *name, struct holding holding, unsigned depth)
{
    PG_PUSH(linter->pool, &linter->variables, (struct variable){name, holding, depth});
}

static bool is_member(const struct pg_lexeme *at)
{
    return pg_lex_is(at, ".") && at[1].kind == PG_LEX_NAME;
}

static const struct pg_lexeme *after_brackets(const struct pg_lexeme *at)
{
    unsigned open = 0;
    do {
        open += pg_lex_is(at, "[");
        open -= pg_lex_is(at, "]");
    } while (at++->kind != PG_LEX_NONE && open);
    return at;
}

/* What the expression that starts with this name holds, as far as it is known. Moves past that. */
static struct holding evaluate(const struct linter *linter, const struct pg_lexeme **place)
{
    const struct pg_lexeme *at = *place;
    if (at->kind != PG_LEX_NAME)
        return (struct holding){0};
    struct holding holding = {pg_lex_is(at, "slurm") ? "slurm" : NULL, false};
    PG_EACH (variable, linter->variables)
        if (pg_equal(variable->name, at->text))
            holding = variable->holding;
    at++;
    if (pg_equal(holding.kind, "slurm") && is_member(at) &&
        (pg_lex_is(at + 1, "jobs") || pg_lex_is(at + 1, "reservations"))) {
        holding = (struct holding){pg_lex_is(at + 1, "jobs") ? "job" : "reservation", true};
        at += 2;
    }
    if (holding.is_table && (is_member(at) || pg_lex_is(at, "["))) {
        holding.is_table = false;
        at = is_member(at) ? at + 2 : after_brackets(at);
    }
    *place = at;
    return holding;
}

static void report(struct linter *linter, const struct pg_lexeme *field, const char *mistake,
                   pg_strings candidates)
{
    struct pg_pool *pool = linter->pool;
    const char *closest = pg_closest(field->text, candidates);
    pg_pairs_add(pool, linter->reply, PG_JOB_SUBMIT_LUA_MISTAKE,
                 pg_format(pool, "%s:%u: %s", linter->path, field->line, mistake));
    pg_pairs_add(pool, linter->reply, PG_JOB_SUBMIT_LUA_REMEDY,
                 closest ? pg_format(pool, "Did you mean %s?", closest)
                         : "Take it out, or use a name that this release has.");
}

/* A script may add to `slurm`, and may test for a name before it relies on it. */
static void check_constant(struct linter *linter, const struct pg_lexeme *name)
{
    if (pg_lex_is(name + 1, "=") || pg_lex_is(name - 3, "function"))
        pg_pairs_add(linter->pool, &linter->names, "slurm", name->text);
    pg_strings known = pg_pairs_get_all(linter->pool, linter->names, "slurm");
    if (pg_strings_have(known, name->text))
        return;
    if (pg_lex_is(name + 1, "then") || pg_lex_is(name + 1, "and"))
        pg_pairs_add(linter->pool, &linter->names, "slurm", name->text);
    else if (!pg_lex_is(name + 1, "or"))
        report(linter, name,
               pg_format(linter->pool, "slurm.%s is nil in Slurm " PG_SLURM_RELEASE "%s",
                         name->text,
                         pg_after(name->text, "ESLURM") || pg_lex_is(name - 3, "return")
                             ? ", so returning it accepts the job"
                             : ""),
               known);
}

static void check_field(struct linter *linter, const char *kind, const struct pg_lexeme *field,
                        bool is_assigned)
{
    struct pg_pool *pool = linter->pool;
    bool is_request = pg_equal(kind, "request");
    if (is_assigned && !is_request)
        return;
    pg_strings known = pg_pairs_get_all(pool, linter->names, is_assigned ? "writable" : kind);
    if (pg_strings_have(known, field->text))
        return;
    const char *owner = is_request ? "job_desc" : pg_concat(pool, "a ", kind);
    report(linter, field,
           is_assigned ? pg_format(pool, "Slurm " PG_SLURM_RELEASE " ignores a write to %s.%s",
                                   owner, field->text)
                       : pg_format(pool, "%s has no %s in Slurm " PG_SLURM_RELEASE ", so it is nil",
                                   owner, field->text),
           known);
}

static void check_use(struct linter *linter, const struct pg_lexeme *at)
{
    struct holding holding = evaluate(linter, &at);
    if (!holding.kind || holding.is_table)
        return;
    if (pg_equal(holding.kind, "slurm")) {
        if (is_member(at))
            check_constant(linter, at + 1);
    } else if (is_member(at)) {
        check_field(linter, holding.kind, at + 1, pg_lex_is(at + 2, "="));
    } else if (pg_lex_is(at, "[") && at[1].kind == PG_LEX_STRING && pg_lex_is(at + 2, "]")) {
        check_field(linter, holding.kind, at + 1, pg_lex_is(at + 3, "="));
    }
}

static void enter_function(struct linter *linter, const struct pg_lexeme *keyword)
{
    const struct pg_lexeme *name = pg_lex_is(keyword + 1, "(") ? keyword - 2 : keyword + 1;
    bool is_submit = pg_lex_is(name, "slurm_job_submit");
    bool is_hook = is_submit || pg_lex_is(name, "slurm_job_modify");
    const struct pg_lexeme *at = keyword;
    while (at->kind != PG_LEX_NONE && !pg_lex_is(at, "("))
        at++;
    for (size_t place = 0; at[1].kind == PG_LEX_NAME; at += 2) {
        struct holding holding = {0};
        for (size_t i = 0; i < PG_COUNT(parameters); i++)
            if (is_hook ? i == place : pg_lex_is(at + 1, parameters[i].name))
                holding = parameters[i].holding;
        declare(linter, at[1].text, holding, linter->depth);
        place += is_submit && place == 0 ? 2 : 1; /* it has no job_rec */
        if (!pg_lex_is(at + 2, ","))
            break;
    }
}

/* Follows `local x = TABLE[KEY]` and `for _, x in pairs(TABLE)`. Other names hide what they were.
 */
static void declare_names(struct linter *linter, const struct pg_lexeme *keyword)
{
    const struct pg_lexeme *last = keyword + 1;
    if (last->kind != PG_LEX_NAME)
        return;
    while (pg_lex_is(last + 1, ",") && last[2].kind == PG_LEX_NAME)
        last += 2;
    bool is_loop = pg_lex_is(keyword, "for");
    const struct pg_lexeme *value = last + (is_loop ? 4 : 2);
    struct holding holding = {0};
    if (is_loop && last == keyword + 3 && pg_lex_is(last + 2, "pairs")) {
        struct holding table = evaluate(linter, &value);
        holding.kind = table.is_table && pg_lex_is(value, ")") ? table.kind : NULL;
    } else if (!is_loop && last == keyword + 1 && pg_lex_is(last + 1, "=")) {
        holding = evaluate(linter, &value);
        if (value->kind == PG_LEX_OTHER || pg_lex_is(value, "and") || pg_lex_is(value, "or"))
            holding = (struct holding){0};
    }
    for (const struct pg_lexeme *name = keyword + 1; name <= last; name += 2)
        declare(linter, name->text, name == last ? holding : (struct holding){0},
                linter->depth + is_loop);
}

static void leave_block(struct linter *linter)
{
    linter->depth -= linter->depth > 0;
    while (linter->variables.count &&
           linter->variables.items[linter->variables.count - 1].depth > linter->depth)
        linter->variables.count--;
}

static void lint_text(struct linter *linter, const char *text)
{
    pg_lexemes lexemes = pg_lex(linter->pool, text);
    linter->variables.count = linter->depth = 0;
    PG_EACH (at, lexemes) {
        linter->depth += pg_lex_is(at, "function") || pg_lex_is(at, "do") || pg_lex_is(at, "if") ||
                         pg_lex_is(at, "repeat");
        if (pg_lex_is(at, "function"))
            enter_function(linter, at);
        else if (pg_lex_is(at, "local") || pg_lex_is(at, "for"))
            declare_names(linter, at);
        else if (pg_lex_is(at, "end") || pg_lex_is(at, "until"))
            leave_block(linter);
        else if (!pg_lex_is(at - 1, ".") && !pg_lex_is(at - 1, ":"))
            check_use(linter, at);
    }
}

void pg_job_submit_lua_lint(struct pg_pool *pool, pg_pairs names, pg_pairs *reply)
{
    struct linter linter = {pool, names, reply, .depth = 0};
    pg_pairs texts = pg_pairs_nested(pool, names, "text.");
    PG_EACH (file, texts) {
        linter.path = file->key;
        lint_text(&linter, file->value);
    }
}
