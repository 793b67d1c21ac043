/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/config_load.h"

#include <errno.h>

#include "base/text.h"
#include "os/accounts.h"

/*
 * DataDir is itself a line of the file, which a broken edit may have lost. So a second copy of the
 * last good version is kept in the default DataDir, wherever the daemon may write there.
 */

static bool fall_back(struct pg_pool *pool, struct pg_config_file *file, const char *data_dir,
                      const char *path)
{
    struct pg_fileset *saved = pg_fileset_restore(pool, data_dir, path);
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

struct pg_config *pg_config_file_parse(struct pg_pool *pool, struct pg_fileset *files,
                                       const char *path, pg_strings *errors)
{
    struct pg_config *config = pg_config_parse(pool, &files->reader, path, errors);
    /* An empty file parses, but is what an editor leaves midway, or on a full disk. */
    if (files->files.count && pg_equal(files->files.items[0].text, ""))
        PG_PUSH(pool, errors,
                pg_format(pool, "%s is empty; to turn pilotguard off, write Mode=off",
                          pg_printable(pool, path)));
    return config;
}

struct pg_config_file pg_config_file_load(struct pg_pool *pool, const char *path,
                                          struct pg_trust trust)
{
    struct pg_config_file file = {path, .on_disk = pg_fileset_create(pool, trust)};
    file.config = pg_config_file_parse(pool, file.on_disk, path, &file.errors);
    file.absent = file.on_disk->files.items[0].error.number == ENOENT;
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
        pg_fileset_save(pool, file->on_disk, PG_DATA_DIR, file->path, error);
    return pg_fileset_save(pool, file->on_disk, file->config->data_dir, file->path, error);
}

void pg_accounts_resolve(struct pg_pool *pool, struct pg_profile *profile, pg_strings *unknown)
{
    PG_EACH (name, profile->match_user)
        if (!pg_user_add_id(pool, *name, &profile->user_ids))
            PG_PUSH(pool, unknown, pg_format(pool, "user %s", *name));
    PG_EACH (name, profile->match_group)
        if (!pg_group_add_ids(pool, *name, &profile->group_ids, &profile->group_member_ids))
            PG_PUSH(pool, unknown, pg_format(pool, "group %s", *name));
}
