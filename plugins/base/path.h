/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Paths as text. */
#ifndef PG_BASE_PATH_H
#define PG_BASE_PATH_H

#include "base/pool.h"

/* All but the last component: "/" or "." where nothing else is left. */
const char *pg_path_folder(struct pg_pool *pool, const char *path);

/* The last component. */
const char *pg_path_name(const char *path);

/* `path` if it is absolute, else `path` below `folder`. */
const char *pg_path_join(struct pg_pool *pool, const char *folder, const char *path);

/* A declared bind without its ":ro" or ":rw". */
const char *pg_path_of_bind(struct pg_pool *pool, const char *bind);

#endif
