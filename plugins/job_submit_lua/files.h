/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files of one version of a site's script: itself, and the modules that it has loaded. */
#ifndef PG_JOB_SUBMIT_LUA_FILES_H
#define PG_JOB_SUBMIT_LUA_FILES_H

#include "base/error.h"
#include "base/list.h"

struct pg_job_submit_lua_file {
    const char *path;
    const char *fingerprint; /* from before it was read */
    const char *text;        /* NULL for a native module or bytecode, which is only watched */
};
typedef PG_LIST(struct pg_job_submit_lua_file) pg_job_submit_lua_files;

/* Changes with any edit, and with a touch, which is how Slurm's plugin is made to load again. */
const char *pg_job_submit_lua_file_fingerprint(struct pg_pool *pool, const char *path);

void pg_job_submit_lua_files_encode(struct pg_pool *pool, pg_pairs *message,
                                    pg_job_submit_lua_files files);

/* Adds copies of a message's files whose paths are new. False if there was none. */
bool pg_job_submit_lua_files_decode(struct pg_pool *pool, pg_pairs message,
                                    pg_job_submit_lua_files *files);

/* Saves them in DataDir as the last good version of `script`. */
bool pg_job_submit_lua_files_save(struct pg_pool *pool, pg_job_submit_lua_files files,
                                  const char *data_dir, const char *script, struct pg_error *error);

/* That version, with fingerprints that no file has; or no files. */
pg_job_submit_lua_files pg_job_submit_lua_files_restore(struct pg_pool *pool, const char *data_dir,
                                                        const char *script);

#endif
