/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit_lua/files.h"

#include "base/text.h"
#include "job_submit_lua/protocol.h"
#include "os/file.h"

#define MOST_FILES 1000

void pg_job_submit_lua_files_encode(struct pg_pool *pool, pg_pairs *message,
                                    const struct pg_fileset *files)
{
    PG_EACH (file, files->files) {
        pg_pairs_add(pool, message, PG_JOB_SUBMIT_LUA_FILE, file->path);
        pg_pairs_add(pool, message, PG_JOB_SUBMIT_LUA_FINGERPRINT, file->fingerprint);
        pg_pairs_add(pool, message, PG_JOB_SUBMIT_LUA_FILE_TEXT, file->text);
    }
}

void pg_job_submit_lua_files_decode(pg_pairs message, struct pg_fileset *files)
{
    struct pg_pool *pool = files->pool;
    for (size_t i = 0; i + 2 < message.count && files->files.count < MOST_FILES; i++) {
        const struct pg_pair *first = &message.items[i];
        if (pg_equal(first->key, PG_JOB_SUBMIT_LUA_FILE) && first[0].value && first[1].value &&
            !pg_fileset_find(files, first->value))
            PG_PUSH(pool, &files->files,
                    (struct pg_fileset_entry){.path = pg_copy(pool, first[0].value),
                                              .fingerprint = pg_copy(pool, first[1].value),
                                              .text = pg_copy(pool, first[2].value)});
    }
}

struct comparison {
    const char *one, *other;
    bool is_alike;
};

static void compare(struct pg_pool *pool, void *context)
{
    struct comparison *paths = context;
    const char *one = pg_file_text(pool, paths->one, PG_JOB_SUBMIT_LUA_LARGEST_SCRIPT);
    paths->is_alike =
        one && pg_equal(one, pg_file_text(pool, paths->other, PG_JOB_SUBMIT_LUA_LARGEST_SCRIPT));
}

bool pg_job_submit_lua_files_are_alike(const char *one, const char *other)
{
    struct pg_pool pool = {0};
    struct comparison paths = {one, other, pg_equal(one, other) || pg_file_is_same(one, other)};
    if (!paths.is_alike)
        pg_pool_try(&pool, compare, &paths);
    pg_pool_clear(&pool);
    return paths.is_alike;
}
