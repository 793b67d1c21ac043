/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Could the paths that a script writes include a given one, under this or another name? */
#ifndef PG_CHECKS_SCAN_WRITTEN_PATHS_H
#define PG_CHECKS_SCAN_WRITTEN_PATHS_H

#include "checks/check.h"
#include "checks/scan/scan.h"

struct pg_written;

/* Looks at no file until asked. */
struct pg_written *pg_written_create(struct pg_check *check, const struct pg_scan *scan);

/* May the script create or change the source before its call? */
bool pg_written_covers(struct pg_written *written, const struct pg_script_bind *bind);

/* Does each folder that it enters before the call exist by then? */
bool pg_written_folders_exist(struct pg_written *written, const struct pg_script_bind *bind);

/*
 * Is it seen to give content to this file, or to a file in this folder? mkdir never counts, and
 * chmod only if `mode_counts`.
 */
bool pg_written_stages(struct pg_check *check, const struct pg_scan *scan, const char *path,
                       bool mode_counts);

#endif
