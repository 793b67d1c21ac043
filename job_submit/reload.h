/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the configuration in force in step with pilotguard.conf and with the name service. */
#ifndef PG_JOB_SUBMIT_RELOAD_H
#define PG_JOB_SUBMIT_RELOAD_H

#include "job_submit/account_lookup.h"
#include "job_submit/job_submit_lua/service.h"
#include "os/clock.h"
#include "store/config_load.h"

/* The files as they were read at one time. */
struct pg_reload_snapshot {
    struct pg_pool pool;
    struct pg_config_file file;
    bool handled;                     /* it was put in force, or its errors were logged */
    bool is_saved;                    /* as the last good version, or that has failed */
    bool wait_logged, unknown_logged; /* what the log has said of its accounts */
};

/* Starts with its path, trust and site set, and the rest 0. */
struct pg_reload {
    const char *path;
    struct pg_trust trust;
    struct pg_job_submit_lua_service
        *job_submit_lua; /* is configured before a configuration is put in force */
    struct pg_reload_snapshot *latest;
    struct pg_reload_snapshot *in_force; /* may be the same */
    struct pg_account_lookup *accounts;  /* the last look-up that ended */
    struct pg_account_lookup *pending;   /* never more than one, in case it hangs */
    bool accounts_changed;               /* since the configuration in force was made */
    pg_deadline next_check, next_lookup, next_reminder;
};

/* Does whatever is due. The first call always puts a configuration in force, memory permitting. */
void pg_reload_poll(struct pg_pool *scratch, struct pg_reload *reload);

/* Do the files on disk have errors? */
bool pg_reload_is_broken(const struct pg_reload *reload);

void pg_reload_clear(struct pg_reload *reload);

#endif
