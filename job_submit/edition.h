/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The configuration in force, which hooks borrow while a newer one may take its place. */
#ifndef PG_JOB_SUBMIT_EDITION_H
#define PG_JOB_SUBMIT_EDITION_H

#include <stdatomic.h>

#include "os/sources.h"

struct pg_edition {
    struct pg_pool pool;
    const struct pg_config *config; /* with its users resolved */
    pg_strings unknown_accounts;
    atomic_uint holders;
};

/*
 * Makes an edition from good files, or from the defaults if `sources` is NULL, and puts it in
 * force. Waits for the name service. With `same_files`, an account that the name service has
 * stopped answering for keeps its ids. False if there was no memory.
 */
bool pg_edition_publish(struct pg_sources *sources, const char *path, bool same_files);
void pg_edition_withdraw(void);

/* NULL if none is in force. Each is given back once. */
struct pg_edition *pg_edition_borrow(void);
void pg_edition_give_back(struct pg_edition *edition);

#endif
