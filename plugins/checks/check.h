/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a launch check is given, and what it gives back. A check runs in a fork of the engine, as
 * the user that its row in engine.c names, and is killed at the deadline. So it may block. Later
 * checks use the same process, so only a row with `runs_program` may change that, as by chdir.
 * It reports what is true; Warn=, OnUnknown= and observe mode are applied later.
 */
#ifndef PG_CHECKS_CHECK_H
#define PG_CHECKS_CHECK_H

#include <time.h>

#include "core/config.h"
#include "core/job.h"
#include "os/accounts.h"
#include "os/clock.h"

struct pg_check;

/* The job that holds a claim. The rest tells it from a later job with its id. */
struct pg_holder {
    uint32_t job_id;
    uint32_t user_id;       /* 0 if unknown */
    const char *submission; /* or NULL */
};

/* One launch of one pilot on this node. Templates are expanded, and the job's own paths added. */
struct pg_launch {
    const struct pg_config *config;
    const struct pg_profile *profile;
    const struct pg_job *job; /* with SetEnv applied; its script is NULL in a step */
    const char *script_path;  /* the name to give the script in a message */
    const char *later_setup;  /* what the site runs between the checks and the script; or NULL */
    struct pg_user user;
    const char *cluster, *node;
    uint32_t restart_count;
    time_t now;
    time_t end_time; /* when the job's time limit ends; 0 if it has none */
    pg_deadline deadline;
    bool dry_run;         /* for `explain` and observe mode: change nothing */
    bool is_step;         /* not the launch itself: the file checks alone */
    bool is_admitted;     /* a step of a pilot that has started, whose token is not judged again */
    bool node_is_checked; /* and which has passed on this node before: no check at all */
    bool tag_is_copy;     /* from the job's environment, so it cannot show the start mark */
    bool profile_is_from_job; /* carried in a way that the job's owner could have altered */

    bool checks_work_dir;   /* the task is not known to be in it */
    unsigned slurm_release; /* such as 2205 */
    const char *array_task; /* such as "12_3", or NULL */

    const char *submission;  /* the tag's, or NULL */
    const char *claim_owner; /* a claim that bears this is its own already; or NULL */
    const char *start_key;   /* names a batch job, whose one start is claimed too; or NULL */

    pg_strings tokens;     /* the profile's, of which one must be usable */
    pg_strings job_tokens; /* added for this job; likewise, and apart from those */
    const char *bearer_token, *proxy;
    pg_strings binds;  /* PATH, PATH:ro or PATH:rw */
    pg_strings spaces; /* PATH:SIZE */
    pg_strings mounts;
    pg_strings addresses;           /* HOST:PORT, unless a placeholder has spoilt it */
    PG_LIST(pg_strings) site_tests; /* each a program and its arguments */
    pg_strings site_programs;       /* the first word of each */
    pg_strings commands;
    const char *image;
    bool tries_image;
    const char *state_source, *state_key;
    pg_strings state_command; /* for State=command: the source's words, each expanded alone */
    pg_strings declared;      /* those of the values above that the site chose: see blame.h */

    /* The caller's own work that may hang, done first and as the daemon's user; or NULL. */
    void (*chore)(struct pg_check *check);
    pg_strings job_cgroups; /* which the checks have left; see pg_check_enter_job */
    enum pg_queued (*job_is_queued)(struct pg_pool *pool, const struct pg_launch *launch,
                                    struct pg_holder holder);
};

/* Facts that checks hand on. */
#define PG_FACT_TOKEN "token."              /* + path, sub, iss, kid, scope, jti, iat or exp */
#define PG_FACT_STATE "state"               /* the record's state */
#define PG_FACT_OWN_PATH "own_path"         /* the script may set its own PATH */
#define PG_FACT_CHORE_UNDONE "chore_undone" /* why */
#define PG_FACT_EXPIRY "expiry"             /* of a proxy */
#define PG_FACT_LOCK_COUNT "lock_count"
#define PG_FACT_BIND "bind." /* + source, destination, line and status, in that order, per bind */

struct pg_check {
    struct pg_pool *pool;
    const struct pg_launch *launch;
    size_t part;          /* which item of its list it is to check, if its row has parts */
    pg_findings findings; /* its own */
    pg_pairs facts;       /* those of earlier checks, to which it adds */
    int channel;          /* to the engine; -1 where there is none */
    bool spares_node;     /* set by a check whose failure the job may have caused after all */
};

/*
 * Call this before touching anything that may hang. If the deadline comes first, the findings so
 * far stand, and unless one is an error the result is check-timeout: "WHAT gave no answer".
 */
void pg_check_awaits(struct pg_check *check, const char *what_format, ...) PG_PRINTF(2);

/*
 * Checks run outside the job's cgroups. Call this before running a program as the job's user, so
 * that the job's limits and devices hold for it. False, with a finding, if it must not be run.
 */
bool pg_check_enter_job(struct pg_check *check);

/* What a check says to the engine before its result. */
#define PG_CHECK_AWAITS "awaits"
#define PG_CHECK_ENTER_JOB "enter_job" /* answered under the same key if it failed */
/* And with it. */
#define PG_CHECK_SPARES_NODE "spares_node"

/* As the job's user. */
void pg_check_token(struct pg_check *check); /* both of the next two */
void pg_check_site_tokens(struct pg_check *check);
void pg_check_job_tokens(struct pg_check *check);
void pg_check_bearer_token(struct pg_check *check);
void pg_check_proxy(struct pg_check *check);
void pg_check_bind(struct pg_check *check);
void pg_check_space(struct pg_check *check);
void pg_check_mount(struct pg_check *check);
void pg_check_reach(struct pg_check *check);
void pg_check_output(struct pg_check *check);
void pg_check_work_dir(struct pg_check *check);
void pg_check_site_test(struct pg_check *check);
void pg_check_script(struct pg_check *check);        /* ScanBinds and heredoc-command */
void pg_check_node_commands(struct pg_check *check); /* RequireCommand without Image */
void pg_check_image(struct pg_check *check); /* Image, TryImage, and RequireCommand inside it */
void pg_check_state(struct pg_check *check); /* State=file and State=command */

/* As the daemon's user. */
void pg_check_arvados(struct pg_check *check);

/*
 * As the daemon's user, since it asks job_is_queued; it turns to ClaimUser itself. Runs
 * only if nothing has refused and the state was Locked.
 */
void pg_check_claim(struct pg_check *check);
/* Likewise, for any batch pilot. Only a claim of another launch refuses. */
void pg_check_start_claim(struct pg_check *check);

/* The lock that a launch would start under. */
struct pg_lock {
    uint64_t key;     /* 0 if the state was not Locked */
    const char *name; /* for a message */
    bool is_counted;
};
struct pg_lock pg_check_lock(struct pg_pool *pool, const struct pg_launch *launch, pg_pairs facts);

/* What all the checks of a launch add up to. */
struct pg_launch_result {
    pg_findings findings; /* softened as the profile says */
    pg_pairs facts;
    pg_pairs environment; /* variables to set for the job */
    pg_strings notices;   /* from the policy, for the job's stderr */
    struct pg_lock lock;  /* for the controller to decide, where there is no ClaimDir */
};

#endif
