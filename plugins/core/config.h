/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Parsing pilotguard.conf, and finding a profile in it by name. */
#ifndef PG_CORE_CONFIG_H
#define PG_CORE_CONFIG_H

#include "core/config_types.h"

/* Where the text of a file comes from. `read` returns NULL with an error. */
struct pg_reader {
    const char *(*read)(struct pg_reader *reader, struct pg_pool *pool, const char *path,
                        struct pg_error *error);
    bool is_private; /* set by `read`: not every user can read that file */
};

/* A profile that sets no key. */
extern const struct pg_profile pg_built_in_profile;

/* What is in force with no usable file. */
struct pg_config *pg_config_default(struct pg_pool *pool);

/*
 * Reads a file and those that it includes, adding "FILE:LINE: cause" to `errors` for each fault.
 * After any fault the result is good only for finding data_dir and site.script.
 */
struct pg_config *pg_config_parse(struct pg_pool *pool, struct pg_reader *reader, const char *path,
                                  pg_strings *errors);

/* In any letter case; NULL if there is none. */
const struct pg_profile *pg_config_profile(const struct pg_config *config, const char *name);

/* For a job that has its tag already, whose profile may have gone since. */
const struct pg_profile *pg_config_profile_or_opt_in(const struct pg_config *config,
                                                     const char *name);

const char *pg_mode_name(enum pg_mode mode);
enum pg_mode pg_mode_cap(enum pg_mode mode, enum pg_mode cap);

#endif
