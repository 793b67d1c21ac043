/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps a site's policy loaded in workers, through edits, mistakes and deaths. */
#ifndef PG_POLICY_SUPERVISOR_H
#define PG_POLICY_SUPERVISOR_H

#include "policy/dispatch.h"

struct pg_supervisor_setup {
    struct pg_trust trust;
    pg_log_fn *log;
    /*
     * For daemons: save to DataDir and fall back on it, and skip calls that keep running away.
     * Otherwise a broken policy fails every call with its error.
     */
    bool keep_last_good;
    bool (*is_standby)(void); /* while true, saving is put off; or NULL */
};

/* NULL without memory. */
struct pg_supervisor *pg_supervisor_create(const struct pg_supervisor_setup *setup);

/* Takes NULL. No call may be under way. */
void pg_supervisor_destroy(struct pg_supervisor *supervisor);

/*
 * Does all the work with files: loads the policy, notices edits of it and of the settings, and
 * tries a new version while the old one serves. One thread calls it, and it may take a second, or
 * hang with a mount. It keeps no pointer into `config`.
 */
void pg_supervisor_load(struct pg_supervisor *supervisor, const struct pg_config *config);

/* Reaps dead workers, and starts others so that there is a spare. Another thread may call it. */
void pg_supervisor_replace_workers(struct pg_supervisor *supervisor);

/*
 * The pause between two calls of that. It ends early when a call of the policy
 * costs a worker, or a new version is put in force.
 */
void pg_supervisor_sleep(struct pg_supervisor *supervisor, pg_millis longest);

/* For any thread. Its calls make no file, network or name-service call in this process. */
struct pg_policy *pg_supervisor_policy(struct pg_supervisor *supervisor);

struct pg_policy_status pg_supervisor_status(struct pg_supervisor *supervisor,
                                             struct pg_pool *pool);

/* The files in force, or NULL. Only for the thread that loads, until it loads again. */
const struct pg_fileset *pg_supervisor_files(const struct pg_supervisor *supervisor);

#endif
