/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "tests/unit/unit.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/path.h"
#include "os/file.h"

static struct pg_pool own_pool;
struct pg_pool *pool = &own_pool;
static char *scratch;
static uint64_t chance;

int unit_begin(void **state)
{
    (void)state;
    chance = 1;
    return 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

int unit_end(void **state)
{
    (void)state;
    if (scratch)
        nftw(scratch, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    scratch = NULL;
    pg_pool_clear(pool);
    return 0;
}

void unit_assert_contains(const char *text, const char *part, const char *file, int line)
{
    if (!text || !strstr(text, part))
        fail_msg("%s:%d: \"%s\" lacks \"%s\"", file, line, text ? text : "(null)", part);
}

const char *scratch_path(const char *name)
{
    if (!scratch) {
        scratch = pg_copy(pool, "/tmp/pilotguard-unit.XXXXXX");
        assert_non_null(mkdtemp(scratch));
    }
    return pg_path_join(pool, scratch, name);
}

const char *scratch_file(const char *name, const char *text)
{
    const char *path = scratch_path(name);
    struct pg_error error;
    assert_true(pg_file_make_folder(pool, pg_path_folder(pool, path), 0755, &error));
    assert_true(pg_file_replace(pool, path, text, strlen(text), 0600, &error));
    return path;
}

size_t random_below(size_t bound)
{
    chance = chance * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(chance >> 33) % bound;
}

const char *random_text(const char *alphabet, size_t longest)
{
    struct pg_text text = {.pool = pool};
    for (size_t left = random_below(longest + 1); left; left--)
        pg_text_add_char(&text, alphabet[random_below(strlen(alphabet))]);
    return pg_text_string(&text);
}
