/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The configuration as a daemon gets it: the file if that is good, else its last good version. */
#ifndef PG_STORE_CONFIG_LOAD_H
#define PG_STORE_CONFIG_LOAD_H

#include "store/fileset.h"

struct pg_config_file {
    const char *path;
    struct pg_config *config;    /* the defaults if no version is good; users are not resolved */
    struct pg_fileset *on_disk;  /* what was read */
    struct pg_fileset *in_force; /* what `config` was made from, or NULL */
    pg_strings errors;           /* of the files on disk */
    bool absent;                 /* there is no file at all */
};

/* What these files say, even among errors. */
struct pg_config *pg_config_file_parse(struct pg_pool *pool, struct pg_fileset *files,
                                       const char *path, pg_strings *errors);

struct pg_config_file pg_config_file_load(struct pg_pool *pool, const char *path,
                                          struct pg_trust trust);

/* If the file was good, saves it as the last good version. */
bool pg_config_file_keep(struct pg_pool *pool, const struct pg_config_file *file,
                         struct pg_error *error);

/* Fills a profile's lists of ids. Adds "user NAME" or "group NAME" to `unknown` for each miss. */
void pg_accounts_resolve(struct pg_pool *pool, struct pg_profile *profile, pg_strings *unknown);

#endif
