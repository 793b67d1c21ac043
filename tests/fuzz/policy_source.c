/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The reader of Lua source behind `policy lint`. */
#include <stdlib.h>

#include "base/text.h"
#include "lua/tools/lexer.h"
#include "lua/tools/scopes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    pg_uses uses =
        pg_scopes_resolve(&pool, pg_lex(&pool, pg_copy_bytes(&pool, (const char *)data, size)));
    PG_EACH (found, uses) {
        pg_lex_data_file(found->name);
        if (found->name->kind != PG_LEX_NAME)
            abort();
    }
    pg_pool_clear(&pool);
    return 0;
}
