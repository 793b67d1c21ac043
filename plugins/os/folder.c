/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "os/folder.h"

#include <dirent.h>

#include "core/text.h"

struct listing {
    DIR *folder;
    const char *prefix;
    pg_strings names;
};

static void list(struct pg_pool *pool, void *context)
{
    struct listing *listing = context;
    for (const struct dirent *entry; (entry = readdir(listing->folder));) {
        const char *rest = pg_after(entry->d_name, listing->prefix);
        if (rest)
            PG_PUSH(pool, &listing->names, pg_copy(pool, rest));
    }
}

pg_strings pg_folder_list(struct pg_pool *pool, const char *path, const char *prefix)
{
    struct listing listing = {.folder = opendir(path), .prefix = prefix};
    if (!listing.folder)
        return listing.names;
    bool whole = pg_pool_try(pool, list, &listing);
    closedir(listing.folder);
    return whole ? listing.names : (pg_strings){0};
}
