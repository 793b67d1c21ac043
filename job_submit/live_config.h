/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The configuration in force, which hooks borrow while a newer one may take its place. */
#ifndef PG_JOB_SUBMIT_LIVE_CONFIG_H
#define PG_JOB_SUBMIT_LIVE_CONFIG_H

#include <stdatomic.h>

#include "store/fileset.h"

struct pg_live_config {
    struct pg_pool pool;
    const struct pg_config *config; /* with its users resolved */
    pg_strings unknown_accounts;
    atomic_uint holders;
};

/*
 * Makes an live from good files, or from the defaults if `sources` is NULL, and puts it in
 * force. Waits for the name service. With `same_files`, an account that the name service has
 * stopped answering for keeps its ids. False if there was no memory.
 */
bool pg_live_config_publish(struct pg_fileset *sources, const char *path, bool same_files);
void pg_live_config_withdraw(void);

/* NULL if none is in force. Each is given back once. */
struct pg_live_config *pg_live_config_acquire(void);
void pg_live_config_release(struct pg_live_config *live);

#endif
