/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * faulty_mount FOLDER: a FUSE file system whose folders fail as those of an automounter do. Each
 * can be seen with stat, but only "good" can be opened.
 */
#define FUSE_USE_VERSION 31

#include <errno.h>
#include <fuse3/fuse.h>
#include <string.h>

static int get_attributes(const char *path, struct stat *status, struct fuse_file_info *file)
{
    (void)file;
    if (strchr(path + 1, '/'))
        return -ENOENT;
    *status = (struct stat){.st_mode = S_IFDIR | 0755, .st_nlink = 2};
    return 0;
}

static int open_folder(const char *path, struct fuse_file_info *file)
{
    (void)file;
    if (strcmp(path, "/") == 0 || strcmp(path, "/good") == 0)
        return 0;
    return strcmp(path, "/unshared") == 0 ? -ELOOP : -ENOENT;
}

int main(int argc, char **argv)
{
    static const struct fuse_operations operations = {.getattr = get_attributes,
                                                      .opendir = open_folder};
    return fuse_main(argc, argv, &operations, NULL);
}
