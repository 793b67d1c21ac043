/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A daemon's private file of pairs, in version 1, which it will obey when it next starts. */
#ifndef PG_STORE_PAIRS_FILE_H
#define PG_STORE_PAIRS_FILE_H

#include <sys/types.h>

#include "base/error.h"
#include "base/list.h"

/* Writes nothing if the file has them already. Its folder is made as a DataDir is. */
bool pg_pairs_file_save(struct pg_pool *pool, const char *path, pg_pairs pairs, uid_t slurm_user,
                        struct pg_error *error);

/* No pairs if the file is absent, damaged, of another version, or open to others. */
pg_pairs pg_pairs_file_load(struct pg_pool *pool, const char *path);

#endif
