/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The names in a folder. */
#ifndef PG_OS_FOLDER_H
#define PG_OS_FOLDER_H

#include "core/list.h"

/* What follows `prefix` in each name that has it, in no order. An unreadable folder has none. */
pg_strings pg_folder_list(struct pg_pool *pool, const char *path, const char *prefix);

#endif
