/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "lua/tools/scopes.h"

#include "base/text.h"
#include "policy/protocol.h"

struct local {
    const char *name;
    enum pg_role role;
};

struct block {
    size_t outer_locals;
    size_t open_braces;
    bool awaits_do; /* a `for`, whose variables are declared ahead of its body */
};

struct walk {
    struct pg_pool *pool;
    const struct pg_lexeme *at;
    PG_LIST(struct local) locals;
    PG_LIST(struct block) blocks;
    pg_uses uses;
};

static struct block *innermost(struct walk *walk)
{
    return &walk->blocks.items[walk->blocks.count - 1];
}

static void open_block(struct walk *walk)
{
    PG_PUSH(walk->pool, &walk->blocks, (struct block){.outer_locals = walk->locals.count});
}

/* The condition after `until` still sees the block's locals, so they are left in scope. */
static void leave_block(struct walk *walk)
{
    if (walk->blocks.count > 1)
        walk->blocks.count--;
}

static void close_block(struct walk *walk)
{
    walk->locals.count = innermost(walk)->outer_locals;
    leave_block(walk);
}

static void declare(struct walk *walk, const struct pg_lexeme *name, enum pg_role role)
{
    PG_PUSH(walk->pool, &walk->locals, (struct local){name->text, role});
}

/* Steps over "a, b <const>, c". */
static void declare_list(struct walk *walk)
{
    while (walk->at[1].kind == PG_LEX_NAME) {
        declare(walk, ++walk->at, PG_LOCAL);
        if (pg_lex_is(walk->at + 1, "<") && pg_lex_is(walk->at + 3, ">"))
            walk->at += 3;
        if (!pg_lex_is(walk->at + 1, ","))
            return;
        walk->at++;
    }
}

static struct local *local_named(const struct walk *walk, const char *name)
{
    for (size_t i = walk->locals.count; i-- > 0;)
        if (pg_equal(walk->locals.items[i].name, name))
            return &walk->locals.items[i];
    return NULL;
}

/* Is the variable that ends here followed by "=", or by ", b, c ="? */
static bool is_assigned(const struct pg_lexeme *last)
{
    for (int i = 0; i < 16 && pg_lex_is(last + 1, ",") && last[2].kind == PG_LEX_NAME; i++)
        last += pg_lex_is(last + 3, ".") && last[4].kind == PG_LEX_NAME ? 4 : 2;
    return pg_lex_is(last + 1, "=");
}

static void use(struct walk *walk, const struct pg_lexeme *name)
{
    struct local *local = local_named(walk, name->text);
    struct pg_use use = {.name = name, .role = local ? local->role : PG_GLOBAL};
    const struct pg_lexeme *last = name;
    if (pg_lex_is(name + 1, ".") && name[2].kind == PG_LEX_NAME)
        last = name + 2;
    else if (pg_lex_is(name + 1, "[") && name[2].kind == PG_LEX_STRING && pg_lex_is(name + 3, "]"))
        last = name + 3;
    use.member = last == name ? NULL : name[2].text;
    use.assigned = pg_lex_is(name - 1, "function")
                       ? pg_lex_is(last + 1, "(")
                       : innermost(walk)->open_braces == 0 && is_assigned(last);
    use.declared = pg_lex_is(name - 1, "function") && pg_lex_is(name - 2, "local");
    if (local && local->role == PG_UNGIVEN && use.assigned && !use.member)
        use.role = local->role = PG_LOCAL;
    PG_PUSH(walk->pool, &walk->uses, use);
}

static enum pg_role parameter_role(const char *function, size_t position, const char *name)
{
    static const enum pg_role roles[] = {PG_JOB, PG_NODE, PG_LOCAL};
    for (enum pg_hook hook = 0; hook < PG_HOOK_COUNT; hook++) {
        size_t given = hook == PG_HOOK_LAUNCH ? PG_COUNT(roles) : 1;
        if (pg_equal(function, pg_hook_names[hook]))
            return position < given ? roles[position] : PG_UNGIVEN;
    }
    return pg_equal(name, "job") || pg_equal(name, "job_desc") ? PG_MAYBE_JOB : PG_LOCAL;
}

static void on_function(struct walk *walk)
{
    const struct pg_lexeme *name = pg_lex_is(walk->at - 1, "=") ? walk->at - 2 : walk->at + 1;
    if (pg_lex_is(walk->at - 1, "local"))
        declare(walk, name, PG_LOCAL);
    if (walk->at[1].kind == PG_LEX_NAME)
        use(walk, walk->at + 1);
    open_block(walk);
    for (; walk->at[1].kind != PG_LEX_NONE && !pg_lex_is(walk->at, "("); walk->at++)
        if (pg_lex_is(walk->at, ":"))
            declare(walk, &(struct pg_lexeme){.text = "self"}, PG_LOCAL);
    for (size_t position = 0; walk->at[1].kind != PG_LEX_NONE && !pg_lex_is(walk->at, ")");)
        if ((++walk->at)->kind == PG_LEX_NAME)
            declare(walk, walk->at, parameter_role(name->text, position++, walk->at->text));
}

static void on_for(struct walk *walk)
{
    open_block(walk);
    innermost(walk)->awaits_do = true;
    declare_list(walk);
}

static void on_do(struct walk *walk)
{
    if (innermost(walk)->awaits_do)
        innermost(walk)->awaits_do = false;
    else
        open_block(walk);
}

static void on_else(struct walk *walk)
{
    close_block(walk);
    open_block(walk);
}

static void skip_label(struct walk *walk)
{
    walk->at += pg_lex_is(walk->at, "::") ? 2 : 1;
}

static void open_brace(struct walk *walk)
{
    innermost(walk)->open_braces++;
}

static void close_brace(struct walk *walk)
{
    innermost(walk)->open_braces--;
}

static const struct {
    const char *text;
    void (*handle)(struct walk *walk);
} structure[] = {
    {"function", on_function}, {"local", declare_list},
    {"for", on_for},           {"do", on_do},
    {"then", open_block},      {"repeat", open_block},
    {"else", on_else},         {"elseif", close_block},
    {"end", close_block},      {"until", leave_block},
    {"goto", skip_label},      {"::", skip_label},
    {"{", open_brace},         {"}", close_brace},
};

static bool is_variable(struct walk *walk)
{
    const struct pg_lexeme *at = walk->at;
    bool is_key = innermost(walk)->open_braces > 0 && pg_lex_is(at + 1, "=");
    return at->kind == PG_LEX_NAME && !is_key && !pg_lex_is(at - 1, ".") && !pg_lex_is(at - 1, ":");
}

pg_uses pg_scopes_resolve(struct pg_pool *pool, pg_lexemes lexemes)
{
    struct walk walk = {.pool = pool};
    open_block(&walk);
    declare(&walk, &(struct pg_lexeme){.text = "_ENV"}, PG_LOCAL);
    for (walk.at = lexemes.items; walk.at->kind != PG_LEX_NONE; walk.at++) {
        if (is_variable(&walk))
            use(&walk, walk.at);
        for (size_t i = 0; i < PG_COUNT(structure); i++) {
            if (pg_lex_is(walk.at, structure[i].text)) {
                structure[i].handle(&walk);
                break;
            }
        }
    }
    return walk.uses;
}
