/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit_lua/files.h"

#include <inttypes.h>

#include "base/text.h"
#include "job_submit_lua/protocol.h"
#include "os/file.h"
#include "store/fileset.h"

#define MOST_FILES 1000
/* Two edits within a tick of the file system's clock differ only in their contents. */
#define LARGEST_HASHED_BYTES (PG_MIB / 4)

const char *pg_job_submit_lua_file_fingerprint(struct pg_pool *pool, const char *path)
{
    struct pg_file file;
    struct pg_error ignored;
    bool was_read = pg_file_read(pool, path, LARGEST_HASHED_BYTES, &file, &ignored);
    if (!was_read && stat(path, &file.status) < 0)
        return "absent";
    return pg_format(pool, "%ju %jd %jd.%ld %" PRIx64, (uintmax_t)file.status.st_ino,
                     (intmax_t)file.status.st_size, (intmax_t)file.status.st_mtim.tv_sec,
                     file.status.st_mtim.tv_nsec, was_read ? pg_hash(file.bytes, file.length) : 0);
}

void pg_job_submit_lua_files_encode(struct pg_pool *pool, pg_pairs *message,
                                    pg_job_submit_lua_files files)
{
    PG_EACH (file, files) {
        pg_pairs_add(pool, message, PG_JOB_SUBMIT_LUA_FILE, file->path);
        pg_pairs_add(pool, message, PG_JOB_SUBMIT_LUA_FINGERPRINT, file->fingerprint);
        pg_pairs_add(pool, message, PG_JOB_SUBMIT_LUA_FILE_TEXT, file->text);
    }
}

static bool has_path(pg_job_submit_lua_files files, const char *path)
{
    PG_EACH (file, files)
        if (pg_equal(file->path, path))
            return true;
    return false;
}

bool pg_job_submit_lua_files_decode(struct pg_pool *pool, pg_pairs message,
                                    pg_job_submit_lua_files *files)
{
    size_t before = files->count;
    for (size_t i = 0; i + 2 < message.count && files->count < MOST_FILES; i++) {
        const struct pg_pair *first = &message.items[i];
        if (pg_equal(first->key, PG_JOB_SUBMIT_LUA_FILE) && first[0].value && first[1].value &&
            !has_path(*files, first->value))
            PG_PUSH(pool, files,
                    (struct pg_job_submit_lua_file){pg_copy(pool, first[0].value),
                                                    pg_copy(pool, first[1].value),
                                                    pg_copy(pool, first[2].value)});
    }
    return files->count > before;
}

bool pg_job_submit_lua_files_save(struct pg_pool *pool, pg_job_submit_lua_files files,
                                  const char *data_dir, const char *script, struct pg_error *error)
{
    struct pg_fileset *fileset = pg_fileset_create(pool, (struct pg_trust){0});
    PG_EACH (file, files)
        PG_PUSH(pool, &fileset->files,
                (struct pg_fileset_entry){.path = file->path, .text = file->text});
    return pg_fileset_save(pool, fileset, data_dir, script, error);
}

pg_job_submit_lua_files pg_job_submit_lua_files_restore(struct pg_pool *pool, const char *data_dir,
                                                        const char *script)
{
    pg_job_submit_lua_files files = {0};
    const struct pg_fileset *saved = pg_fileset_restore(pool, data_dir, script);
    if (saved)
        PG_EACH (entry, saved->files)
            PG_PUSH(pool, &files, (struct pg_job_submit_lua_file){entry->path, "", entry->text});
    return files;
}
