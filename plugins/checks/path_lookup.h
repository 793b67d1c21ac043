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
 * what it awaits. Returns 0 or an errno, which is ENOENT for every way of not existing. A folder
 * whose automount fails gives the automounter's error, as a rule ENOENT too.
 */
int pg_path_stat(struct pg_check *check, const char *path, struct stat *status);

/* If that errno comes from a dead mount or a failed automount, makes the finding say so. */
void pg_path_blame_mount(struct pg_check *check, struct pg_finding *finding, const char *path,
                         int number);

/*
 * Adds the finding "PATH does not exist on NODE". Its detail says where a search found the path,
 * and names the deepest folder that exists and its mount. The search cannot hang the check, and
 * is left out once the check has many findings. A failed automount is named instead, and has its
 * own remedy; otherwise `remedy`, unless NULL, replaces the reason's. The result is as for
 * pg_add_finding.
 */
struct pg_finding *pg_path_report_missing(struct pg_check *check, enum pg_reason_id reason,
                                          const char *path, const char *remedy);

/* Adds the finding "uid N cannot VERB PATH on NODE", and blames the mount where that is right. */
void pg_path_report_unusable(struct pg_check *check, enum pg_reason_id reason, const char *verb,
                             const char *path, int number);

#endif
