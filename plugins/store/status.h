/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the controller keeps in DataDir beside the journal: for its next start, and for the command
 * to read. And what the command asks of it in return.
 */
#ifndef PG_STORE_STATUS_H
#define PG_STORE_STATUS_H

#include "core/backoff_codec.h"
#include "store/counters.h"

#define PG_STATUS_FILE "controller.status"

/* The counters that have no label. */
#define PG_COUNTER_DROPPED "dropped"
#define PG_COUNTER_POLICY_FAILURES "policy-failures"

/* Those of JobSubmitLua: two families with one label, and a histogram. */
#define PG_COUNTER_JOB_SUBMIT_LUA_CALLS "site-calls"
#define PG_COUNTER_JOB_SUBMIT_LUA_FAILURES "site-failures"
#define PG_COUNTER_JOB_SUBMIT_LUA_LATENCY "site-latency"

#define PG_FAILURES_RECENT_S 600

/* Of the policy, or of JobSubmitLua. */
struct pg_lua_health {
    uint64_t hash; /* 0 with no version in force */
    time_t loaded_at;
    uint64_t recent_failures; /* with no pause of PG_FAILURES_RECENT_S between them */
    time_t failed_at;
    bool broken; /* a last good version may be in force */
    bool skipped;
};

struct pg_health {
    struct pg_lua_health policy, script;
    bool config_broken;
    bool script_in_daemon;
    bool script_is_slurms; /* Slurm's own plugin runs it */
    bool script_unlisted;  /* it runs, though the configuration has lost its line */
};

bool pg_health_equal(const struct pg_health *one, const struct pg_health *other);

struct pg_status {
    time_t saved_at;
    struct pg_health health;
    struct pg_counters *counters;
    struct pg_backoff_lists table;
};

bool pg_status_save(struct pg_pool *pool, const char *data_dir, const struct pg_status *status,
                    struct pg_error *error);

/* Adds to status->counters, which the caller provides. error->number is ENOENT for no file. */
bool pg_status_load(struct pg_pool *pool, const char *data_dir, struct pg_status *status,
                    struct pg_error *error);

/* Was the controller last running a script whose JobSubmitLua line is gone? */
bool pg_status_has_unlisted_script(struct pg_pool *pool, const char *data_dir);

/* A file that waits in DataDir, even for a controller that is down. */
struct pg_status_request {
    const char *name; /* of that file, once it has been read */
    uint64_t clear;   /* a source's id, or 0 */
    enum {
        PG_KEEP_PAUSES,
        PG_PAUSE,
        PG_RESUME,
    } action;
    struct pg_pause pause; /* or for PG_RESUME, the sources */
};
typedef PG_LIST(struct pg_status_request) pg_status_requests;

bool pg_status_ask(struct pg_pool *pool, const char *data_dir,
                   const struct pg_status_request *request, struct pg_error *error);

/* Oldest first. The controller removes each once it has saved the result. */
pg_status_requests pg_status_read_requests(struct pg_pool *pool, const char *data_dir);
void pg_status_remove_request(struct pg_pool *pool, const char *data_dir,
                              const struct pg_status_request *request);

#endif
