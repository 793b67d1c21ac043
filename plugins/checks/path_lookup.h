/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Is a path really missing, and if so, where did the file go? */
#ifndef PG_CHECKS_PATH_LOOKUP_H
#define PG_CHECKS_PATH_LOOKUP_H

#include <sys/stat.h>

#include "checks/check.h"

/* The path as the job means it: a relative one starts at the job's working folder. */
const char *pg_path_resolve(struct pg_check *check, const char *path);

/*
 * stat(2) that first triggers an automount, and does not believe a cached miss. Tells the engine
 * what it awaits. Returns 0 or an errno, which is ENOENT for every way of not existing.
 */
int pg_path_stat(struct pg_check *check, const char *path, struct stat *status);

/*
 * Adds the finding "PATH does not exist on NODE". Its detail says where a search found the path,
 * and names the deepest folder that exists and its mount. The search cannot hang the check, and
 * is left out once the check has many findings. The result is as for pg_find.
 */
struct pg_finding *pg_path_report_missing(struct pg_check *check, enum pg_reason_id reason,
                                          const char *path);

#endif
