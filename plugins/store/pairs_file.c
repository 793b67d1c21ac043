/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/pairs_file.h"

#include <string.h>

#include "base/pairs_codec.h"
#include "base/path.h"
#include "base/units.h"
#include "os/file.h"
#include "store/data_dir.h"

#define VERSION_KEY "version"
#define FILE_VERSION "1"
#define MOST_BYTES (64 * PG_MIB)

bool pg_pairs_file_save(struct pg_pool *pool, const char *path, pg_pairs pairs, uid_t slurm_user,
                        struct pg_error *error)
{
    struct pg_text encoded = {.pool = pool};
    pg_pairs_encode(&encoded, (pg_pairs){&(struct pg_pair){VERSION_KEY, FILE_VERSION}, 1, 1});
    pg_pairs_encode(&encoded, pairs);
    struct pg_file saved;
    if (pg_file_read(pool, path, MOST_BYTES, &saved, error) && saved.length == encoded.length &&
        memcmp(saved.bytes, encoded.bytes, saved.length) == 0)
        return true;
    return pg_data_dir_make(pool, pg_path_folder(pool, path), slurm_user, error) &&
           pg_file_replace(pool, path, encoded.bytes, encoded.length, 0600, error);
}

pg_pairs pg_pairs_file_load(struct pg_pool *pool, const char *path)
{
    struct pg_file saved;
    struct pg_error ignored;
    pg_pairs pairs;
    bool is_sound = pg_file_read(pool, path, MOST_BYTES, &saved, &ignored) &&
                    pg_file_trusted(pool, path, &saved.status, 0, &ignored) &&
                    pg_pairs_decode(pool, saved.bytes, saved.length, &pairs) &&
                    pg_equal(pg_pairs_get(pairs, VERSION_KEY), FILE_VERSION);
    return is_sound ? pairs : (pg_pairs){0};
}
