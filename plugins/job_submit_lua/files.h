/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How the files of a site's script travel: itself, and the modules that it has loaded. */
#ifndef PG_JOB_SUBMIT_LUA_FILES_H
#define PG_JOB_SUBMIT_LUA_FILES_H

#include "store/fileset.h"

#define PG_JOB_SUBMIT_LUA_LARGEST_SCRIPT (16 * PG_MIB)

void pg_job_submit_lua_files_encode(struct pg_pool *pool, pg_pairs *message,
                                    const struct pg_fileset *files);

/* Adds copies of a message's files whose paths are new, in the set's own pool. */
void pg_job_submit_lua_files_decode(pg_pairs message, struct pg_fileset *files);

/* Are they one file, or two with the same text? */
bool pg_job_submit_lua_files_are_alike(const char *one, const char *other);

#endif
