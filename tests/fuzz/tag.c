/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Any text as an AdminComment: a tag that is written into it is the one that is read back. */
#include <stdlib.h>

#include "base/text.h"
#include "core/tag.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct pg_pool pool = {0};
    const char *comment = pg_copy_bytes(&pool, (const char *)data, size);
    struct pg_tag tag;
    struct pg_tag again;
    if (!pg_tag_read(&pool, comment, &tag))
        tag = (struct pg_tag){.profile = "p", .name = comment};
    if (!pg_tag_read(&pool, pg_tag_write(&pool, comment, &tag), &again) ||
        !pg_equal(pg_tag_format(&pool, &again), pg_tag_format(&pool, &tag)))
        abort();
    pg_pool_clear(&pool);
    return 0;
}
