/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps the configuration in force in step with pilotguard.conf and with the name service. */
#ifndef PG_JOB_SUBMIT_RELOAD_H
#define PG_JOB_SUBMIT_RELOAD_H

#include "job_submit/account_lookup.h"
#include "job_submit/standing_script.h"
#include "supervisor/keeper.h"

struct pg_reload {
    struct pg_keeper keeper; /* first, so that its functions find the rest */
    const char *path;
    struct pg_standing_script script;
    struct pg_account_lookup *accounts; /* the last look-up that ended */
    struct pg_account_lookup *pending;  /* never more than one, in case it hangs */
    bool accounts_changed;              /* since the configuration in force was made */
    bool is_remembered;                 /* the accounts and the script are saved as they are */
    bool wait_logged, unknown_logged;   /* what the log has said of the latest files' accounts */
    pg_deadline next_lookup;
};

/* It starts as {0}, and takes over what the last controller remembered. `setup` has a state_dir. */
void pg_reload_init(struct pg_pool *pool, struct pg_reload *reload,
                    const struct pg_keeper_setup *setup);

/* One round. The first always puts a configuration in force, memory permitting. */
void pg_reload_poll(struct pg_reload *reload);

void pg_reload_clear(struct pg_reload *reload);

#endif
