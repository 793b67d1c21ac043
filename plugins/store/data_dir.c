/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "store/data_dir.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "os/file.h"

/* With one at its end, lstat and lchown would follow a link. */
static const char *without_last_slashes(struct pg_pool *pool, const char *path)
{
    size_t length = strlen(path);
    while (length > 1 && path[length - 1] == '/')
        length--;
    return pg_copy_bytes(pool, path, length);
}

static bool should_change_owner(struct pg_pool *pool, const char *path, uid_t slurm_user)
{
    struct stat status;
    return geteuid() == 0 && slurm_user != 0 && lstat(path, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid != slurm_user &&
           pg_file_list_folder(pool, path, "").count == 2; /* "." and ".." */
}

bool pg_data_dir_make(struct pg_pool *pool, const char *path, uid_t slurm_user,
                      struct pg_error *error)
{
    path = without_last_slashes(pool, path);
    if (!pg_file_make_folder(pool, path, 0755, error))
        return false;
    return !should_change_owner(pool, path, slurm_user) ||
           lchown(path, slurm_user, (gid_t)-1) == 0 ||
           pg_fail_errno(pool, error, "cannot give %s to SlurmUser", path);
}
