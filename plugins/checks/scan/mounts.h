/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The three ways to write a list of binds, each read as its own program reads it. */
#ifndef PG_CHECKS_SCAN_MOUNTS_H
#define PG_CHECKS_SCAN_MOUNTS_H

#include "base/list.h"

struct pg_mount {
    const char *source, *destination; /* as written; never NULL */
    const char *fault;                /* why the program rejects it, or NULL */
    bool uncertain;                   /* other releases may read it otherwise */
    const char *place;                /* left to the caller */
};
typedef PG_LIST(struct pg_mount) pg_mounts;

/* Each adds to `mounts`, until there are more than PG_SCAN_MOST. */
typedef void pg_mounts_parser(struct pg_pool *pool, const char *text, pg_mounts *mounts);
pg_mounts_parser pg_parse_bind_option;  /* Apptainer's --bind */
pg_mounts_parser pg_parse_mount_option; /* Apptainer's --mount */
pg_mounts_parser pg_parse_pyxis_option; /* pyxis's --container-mounts */

/* Is this NAME, or NAME=value, one of the variables from which Apptainer takes binds? */
bool pg_runtime_variable_is_bind(const char *variable);

/* An absolute path without ".", ".." and spare slashes, removed as text. */
const char *pg_clean_path(struct pg_pool *pool, const char *path);

#endif
