/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Keeps one version of some files in force: through edits, broken edits, restarts and dead mounts.
 * The configuration, the policy and a site's job_submit.lua each have a keeper.
 */
#ifndef PG_SUPERVISOR_KEEPER_H
#define PG_SUPERVISOR_KEEPER_H

#include "os/log.h"
#include "os/throttle.h"
#include "store/fileset.h"

/* What is to be kept. A change of any member calls for a new version. */
struct pg_origin {
    const char *path; /* NULL for nothing */
    const char
        *data_dir; /* NULL if the files themselves name it; the default one then has a copy */
    uint64_t memory;
};

struct pg_load_failure {
    const char *error;     /* NULL if there was none */
    pg_millis retry_after; /* 0 if only an edit can mend it */
    bool may_pass;         /* it is no verdict on the files: time or memory was short */
};

/* The files at one moment. */
struct pg_version {
    struct pg_pool pool;
    struct pg_origin origin;
    struct pg_fileset *files; /* sealed from the start in a last good version */
    bool is_quiet;            /* it has been loaded before, so what it logs is old news */

    /* Set by `load`. */
    struct pg_load_failure failure;
    const char *data_dir; /* where its last good copy belongs, if not in the origin's */
    void *loaded;

    bool is_restored;
    size_t saved_files;
};

struct pg_keeper;

/* What differs between keepers. Each function may run out of memory in `scratch` or the version. */
struct pg_keeper_kind {
    void (*load)(struct pg_pool *scratch, struct pg_keeper *keeper, struct pg_version *version);
    /* Takes NULL, to withdraw. After false, it is given the same version in the next round. */
    bool (*put_in_force)(struct pg_pool *scratch, struct pg_keeper *keeper,
                         struct pg_version *version);
    /* Called for keeper->broken, once the last good version has been looked for. */
    void (*reject)(struct pg_pool *scratch, struct pg_keeper *keeper, bool should_log);
};

struct pg_keeper_setup {
    struct pg_trust trust;
    pg_log_fn *log;
    bool is_lasting; /* else it loads for one launch or command, and logs that only as verbose */
    bool keeps_last_good;
    /* It serves until the files have been read, which on a dead mount is never. */
    bool starts_with_last_good;
    bool (*is_standby)(void); /* while true, saving is put off; or NULL */
    /* One more place for the last good copy, which comes first; or NULL. */
    const char *state_dir;
};

/* Starts with its kind and setup, and the rest 0. One thread uses it. */
struct pg_keeper {
    const struct pg_keeper_kind *kind;
    struct pg_keeper_setup setup;
    struct pg_version *in_force;
    struct pg_version *broken; /* what is on the disk, if that did not load */
    struct pg_version *draft;  /* loaded, and neither of those yet */
    bool has_tried;
    pg_deadline retry_at;
    struct pg_throttle reminders;
};

/*
 * One round, which may hang with a mount. The first loads the files. A later one that finds an edit
 * loads it, and the next obeys it if it still stands; at once if nothing is in force. False if
 * memory ran out.
 */
bool pg_keeper_follow(struct pg_keeper *keeper, struct pg_origin origin);

/* Frees the versions, and tells nobody. */
void pg_keeper_clear(struct pg_keeper *keeper);

#endif
