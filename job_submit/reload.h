/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the live in force in step with pilotguard.conf and with the name service. */
#ifndef PG_JOB_SUBMIT_RELOAD_H
#define PG_JOB_SUBMIT_RELOAD_H

#include "os/clock.h"
#include "store/config_load.h"

struct pg_reading {
    struct pg_pool pool;
    struct pg_config_file file;
};

/* Starts with its path and trust set, and the rest 0. */
struct pg_reload {
    const char *path;
    struct pg_trust trust;
    struct pg_reading *latest; /* the files as they were last seen */
    struct pg_reading *good;   /* those in force; may be the same */
    bool settled;              /* `latest` has been acted on */
    pg_deadline next_look, next_resolve, next_reminder;
};

/* Does whatever is due. The first call always puts an live in force, memory permitting. */
void pg_reload_poll(struct pg_pool *scratch, struct pg_reload *reload);

/* Are the files on disk other than those in force? */
bool pg_reload_is_broken(const struct pg_reload *reload);

void pg_reload_clear(struct pg_reload *reload);

#endif
