/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/config_file.h"

#include <errno.h>

#include "core/text.h"

/*
 * DataDir is itself a line of the file, which a broken edit may have lost. So a second copy of the
 * last good version is kept in the default DataDir, wherever the daemon may write there.
 */

static bool fall_back(struct pg_pool *pool, struct pg_config_file *file, const char *data_dir,
                      const char *path)
{
    struct pg_sources *saved = pg_sources_restore(pool, data_dir, path);
    if (!saved)
        return false;
    pg_strings errors = {0};
    struct pg_config *config = pg_config_parse(pool, &saved->reader, path, &errors);
    if (errors.count)
        return false;
    file->config = config;
    file->in_force = saved;
    return true;
}

struct pg_config_file pg_config_file_load(struct pg_pool *pool, const char *path,
                                          struct pg_trust trust)
{
    struct pg_config_file file = {path, .on_disk = pg_sources_create(pool, trust)};
    file.config = pg_config_parse(pool, &file.on_disk->reader, path, &file.errors);
    const struct pg_source *main_file = &file.on_disk->files.items[0];
    file.absent = main_file->error.number == ENOENT;
    /* So it is while an editor writes it, and after a full disk has stopped one. */
    if (pg_equal(main_file->text, ""))
        PG_PUSH(pool, &file.errors,
                pg_format(pool, "%s is empty; to turn pilotguard off, write Mode=off",
                          pg_printable(pool, path)));
    if (!file.errors.count)
        file.in_force = file.on_disk;
    else if (!fall_back(pool, &file, file.config->data_dir, path) &&
             !fall_back(pool, &file, PG_DATA_DIR, path))
        file.config = pg_config_default(pool);
    return file;
}

bool pg_config_file_keep(struct pg_pool *pool, const struct pg_config_file *file,
                         struct pg_error *error)
{
    if (file->errors.count)
        return true;
    if (!pg_equal(file->config->data_dir, PG_DATA_DIR))
        pg_sources_save(pool, file->on_disk, PG_DATA_DIR, file->path, error);
    return pg_sources_save(pool, file->on_disk, file->config->data_dir, file->path, error);
}
