/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What becomes of a submission, and of a later update. */
#ifndef PG_CORE_DECIDE_H
#define PG_CORE_DECIDE_H

#include "core/config.h"
#include "core/policy.h"
#include "core/tag.h"

/* How the sbatch options arrive in spank_job_env. */
#define PG_OPTION_PILOT "_SLURM_SPANK_OPTION_pilotguard_pilot"
#define PG_OPTION_TOKEN PG_OPTION_PILOT "_token"
#define PG_OPTION_BIND PG_OPTION_PILOT "_bind"

/* The name of the job with which the doctor asks where a job could run. It is never submitted. */
#define PG_PROBE_NAME "pilotguard-probe"
/* Likewise, of the one with which `status` asks for the caller's latest refusals. */
#define PG_REFUSALS_NAME "pilotguard-refusals"

struct pg_request {
    const struct pg_config *config;
    struct pg_policy *policy; /* NULL for none */
    const struct pg_job *job; /* for an update, the fields that it changes */
    time_t now;
    const char *default_partition; /* what MatchPartition sees if the job names none */
    uint64_t submission;           /* a number that no other submission has; or 0 */
    /* The tag that binds it already: its heterogeneous leader's, or the updated job's. Or NULL. */
    const struct pg_tag *tag;
};

struct pg_decision {
    const struct pg_profile *profile; /* NULL: no pilot, and only findings to log */
    struct pg_tag tag;
    const char *submission; /* the request's, as text. A component's tag has its leader's. */
    const char *tag_text;   /* of a submission: the tag as pg_tag_format gives it */
    pg_findings findings;
    bool rejected;      /* never in observe mode, where an error says what would have happened */
    bool may_retry;     /* the policy had no time for it, so it is neither accepted nor rejected */
    int slurm_error;    /* the code that the policy chose for its refusal, or 0 */
    pg_pairs edits;     /* valid, in order, with no-requeue and the tag last */
    pg_pairs withheld;  /* the edits that observe mode leaves out */
    uint32_t backoff_s; /* the delay among either */
    pg_strings notices; /* lines for the submitter */
};

struct pg_decision pg_decide_submit(struct pg_pool *pool, const struct pg_request *request);
/* Without a tag, the job is one that could not be identified. */
struct pg_decision pg_decide_update(struct pg_pool *pool, const struct pg_request *request);

bool pg_update_turns_requeue_on(const struct pg_job *update);

#endif
