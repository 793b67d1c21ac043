/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The configuration in force, counted by reference so that a newer one can replace it at any time.
 */
#ifndef PG_JOB_SUBMIT_LIVE_CONFIG_H
#define PG_JOB_SUBMIT_LIVE_CONFIG_H

#include <stdatomic.h>

#include "job_submit/account_lookup.h"
#include "job_submit/standing_script.h"
#include "store/fileset.h"

struct pg_live_config {
    const struct pg_config *config; /* with its users resolved */
    atomic_uint holders;
    struct pg_pool pool;
    const char *complaint; /* for the log, if the name service did not give some accounts */
};

/*
 * Parses good files, or takes the defaults if `files` is NULL, and puts the result in force.
 * Returns it acquired, or NULL if there was no memory.
 */
struct pg_live_config *pg_live_config_publish(struct pg_fileset *files, const char *path,
                                              const struct pg_account_lookup *accounts,
                                              const struct pg_standing_script *script);
void pg_live_config_withdraw(void);

/* NULL if none is in force. Release each once, and use nothing of it afterwards. */
struct pg_live_config *pg_live_config_acquire(void);
void pg_live_config_release(struct pg_live_config *live);

#endif
