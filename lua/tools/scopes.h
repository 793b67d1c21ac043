/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What each name in a Lua file stands for, as far as its scopes tell. */
#ifndef PG_LUA_TOOLS_SCOPES_H
#define PG_LUA_TOOLS_SCOPES_H

#include "lua/tools/lexer.h"

enum pg_role {
    PG_GLOBAL,
    PG_LOCAL,
    PG_JOB,       /* a hook's first parameter */
    PG_MAYBE_JOB, /* another function's parameter that is called job */
    PG_NODE,      /* pilot_launch's second */
    PG_UNGIVEN,   /* a hook's parameter that gets no argument, until it is assigned to */
};

struct pg_use {
    const struct pg_lexeme *name;
    enum pg_role role;
    const char *member; /* in name.member and name["member"]; or NULL */
    bool assigned;      /* to the member, if there is one */
    bool declared;      /* by `local function` */
};
typedef PG_LIST(struct pg_use) pg_uses;

/* Every use of a variable, in order. Meant for source that compiles, and safe on any. */
pg_uses pg_scopes_resolve(struct pg_pool *pool, pg_lexemes lexemes);

#endif
