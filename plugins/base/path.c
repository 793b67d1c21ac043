/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/path.h"

#include <string.h>

#include "base/text.h"

const char *pg_path_folder(struct pg_pool *pool, const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!slash)
        return ".";
    return slash == path ? "/" : pg_copy_bytes(pool, path, (size_t)(slash - path));
}

const char *pg_path_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *pg_path_join(struct pg_pool *pool, const char *folder, const char *path)
{
    if (*path == '/')
        return path;
    return pg_format(pool, "%s%s%s", folder, pg_ends_with(folder, "/") ? "" : "/", path);
}

const char *pg_path_of_bind(struct pg_pool *pool, const char *bind)
{
    bool has_access = pg_ends_with(bind, ":ro") || pg_ends_with(bind, ":rw");
    return has_access ? pg_copy_bytes(pool, bind, strlen(bind) - strlen(":ro")) : bind;
}
