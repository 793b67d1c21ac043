/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What decisions ask of a site's policy, and what it may answer. Lua is on the far side. */
#ifndef PG_CORE_POLICY_H
#define PG_CORE_POLICY_H

#include <time.h>

#include "base/units.h"
#include "core/job.h"
#include "core/reason.h"

enum pg_hook {
    PG_HOOK_CLASSIFY,
    PG_HOOK_SUBMIT,
    PG_HOOK_MODIFY,
    PG_HOOK_LAUNCH,
    PG_HOOK_COUNT
};

struct pg_policy_call {
    enum pg_hook hook;
    time_t now;
    const struct pg_job *job; /* for PG_HOOK_MODIFY, the update */
    const char *profile;      /* NULL for PG_HOOK_CLASSIFY */
    pg_pairs captures;
    const char *user_name; /* NULL: the policy's side looks it up, if it is read */
    pg_millis spent;       /* what earlier calls for this job took: they share PolicyTimeout */
    pg_millis waited;      /* the part of that in which they waited for other jobs */

    /* PG_HOOK_LAUNCH alone. */
    const char *node;
    int64_t deadline; /* of the launch's checks, a pg_deadline */
    time_t end_time;  /* when the job's time limit ends; 0 if it has none */
    pg_findings findings;
    pg_pairs claims; /* of the token in use: sub, iss, kid, scope, jti, iat, exp, path */
};

enum pg_policy_verdict {
    PG_POLICY_ACCEPTS,
    PG_POLICY_REFUSES,
    PG_POLICY_FAILS,
};

/* A request, not an order: the caller validates it and applies it whole or not at all. */
struct pg_policy_answer {
    enum pg_policy_verdict verdict;
    const char *text;         /* why it refuses or how it failed; one printable line */
    bool is_postponed;        /* it failed for no fault of this job's, and is worth another try */
    bool was_crowded_out;     /* and that only because other jobs took up the time */
    int slurm_error;          /* an ESLURM_ code that it returned to refuse, or 0 */
    const char *profile;      /* chosen by PG_HOOK_CLASSIFY, or NULL */
    pg_pairs edits;           /* as for pg_job_edit */
    pg_strings tokens, binds; /* paths to check for this job */
    pg_strings addresses;     /* likewise, as HOST:PORT */
    pg_strings notices;       /* printable lines for the submitter */
    PG_LIST(size_t) waived;   /* indexes into the call's findings */
    pg_millis spent, waited;  /* the call's, with its own time added */
};

struct pg_policy {
    /* Cheap, since every submission asks. A policy that never loaded has all but classify. */
    bool (*defines)(struct pg_policy *policy, enum pg_hook hook);
    /* For any thread. In the controller it returns within PolicyTimeout. Logs its failures. */
    struct pg_policy_answer (*call)(struct pg_policy *policy, struct pg_pool *pool,
                                    const struct pg_policy_call *call);
};

#endif
