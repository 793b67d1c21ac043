/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Making DataDir, and deciding who owns it. */
#ifndef PG_STORE_DATA_DIR_H
#define PG_STORE_DATA_DIR_H

#include <sys/types.h>

#include "base/error.h"

/*
 * Makes the folder and any missing parent, with mode 0755. Root then gives it to `slurm_user` if it
 * is empty, whoever made it: root's first file there would otherwise lock slurmctld out for good.
 *
 * A folder that holds anything keeps its owner, since DataDir=/var/lib is an easy slip. So does one
 * behind a symbolic link, and any folder when `slurm_user` is 0, which stands for root or unknown.
 */
bool pg_data_dir_make(struct pg_pool *pool, const char *path, uid_t slurm_user,
                      struct pg_error *error);

#endif
