/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The tag: what is known of one pilot, as one word in its AdminComment. */
#ifndef PG_CORE_TAG_H
#define PG_CORE_TAG_H

#include <stdint.h>

#include "base/list.h"

/* The profile's name in a pilot's environment: the trigger that spares other jobs an RPC. */
#define PG_ENV_PROFILE "PILOTGUARD_PROFILE"
/* A copy of the tag, there and in spank_job_env. srun passes SLURM_ names even with --export. */
#define PG_ENV_TAG "SLURM_PILOTGUARD_TAG"
/* Joins a job to the journal's line about its submission, which had no job id yet. */
#define PG_ENV_SUBMISSION "SLURM_PILOTGUARD_SUBMISSION"
/* "JOB_ID:KEY", set when a batch pilot starts, so that its steps need ask nobody. */
#define PG_ENV_ADMITTED "SLURM_PILOTGUARD_ADMITTED"
/* Tells a pilot's steps, which see no script, that its script may set its own PATH. */
#define PG_ENV_OWN_PATH "SLURM_PILOTGUARD_OWN_PATH"
/* What the profile asks of the job's user, for a node that has no file: see carried_profile.h. */
#define PG_ENV_CARRIED "SLURM_PILOTGUARD_CHECKS"
#define PG_CARRIED_TIMEOUT "LaunchTimeout" /* always among them */
/* Before each of them in the tag, where no capture has a dot in its name. */
#define PG_TAG_CARRIED "check."
#define PG_ENV_TOKEN_PATH "PILOTGUARD_TOKEN_PATH"

/* With their hyphens, these fields take no name away from the captures. */
#define PG_TAG_ADDRESS "reach-address"
#define PG_TAG_SUBMISSION "submit-id"

enum pg_launch_mark {
    PG_LAUNCH_NONE,
    PG_LAUNCH_STARTED,
    PG_LAUNCH_REFUSED,
};

/* Why pilotguard moved a job's begin time. Times are seconds since the epoch, and 0 for none. */
struct pg_tag_wait {
    uint64_t own_begin; /* the one that it had, if that lay ahead */
    uint64_t backoff_s, backoff_until;
    uint64_t failed_job; /* the last of its source that failed */
    const char *failed_reason;
    uint64_t avoid_hold; /* the begin time that it has until its source's bad nodes are excluded */
    /* Only in a tag of 1.0.0's, whose worker put these after the job's own excluded nodes. */
    const char *avoided_nodes;
    uint64_t avoid_until;

    uint64_t pause_hold; /* the begin time that a pause gave it at submit */
    const char *paused_by, *paused_reason;
    uint64_t paused_until;
};

struct pg_tag {
    const char *profile;
    pg_pairs captures;        /* and any field of a later release, which is thereby kept */
    const char *name;         /* the job's name at submit, if the profile uses {name} */
    pg_strings tokens, binds; /* added for this job, by its submitter or by the policy */
    pg_strings addresses;     /* added by the policy */
    bool observe;             /* mode=observe */
    uint64_t asked_requeue;   /* 1 if the job did, and that was overridden */
    uint64_t signal_before;   /* the seconds of its --signal, which Slurm shows to nobody */
    struct pg_tag_wait wait;
    enum pg_launch_mark launch;
    const char *reason, *node; /* of the last launch */
    const char *started;       /* the node of an earlier start, once there was a later launch */
    pg_strings warnings;       /* warn=, once for each reason */
    pg_strings idle_notes;     /* see core/idle.h */
    uint64_t credential_until; /* when the first that it started with expires, or 0 */
    /* Tells the job from others that have had its id. NULL in a tag that release 1.0.0 wrote. */
    const char *submission;
    pg_pairs carried; /* for a job whose environment slurmctld never has: PG_ENV_CARRIED's keys */
};

/* True for a word that the tag uses itself, and that a capture therefore cannot have. */
bool pg_tag_reserves(const char *field);

/* True for NAME or NAME=value of a variable that only pilotguard may set. Takes NULL. */
bool pg_tag_is_marker(const char *variable);

/* Has this job's script started, in the last launch or in an earlier one? */
bool pg_tag_has_start_mark(const struct pg_tag *tag);
/* Where it first started; NULL without the start mark. */
const char *pg_tag_start_node(const struct pg_tag *tag);

/* The bytes that a field takes in the tag's text: none if its value is NULL. */
size_t pg_tag_field_size(const char *key, const char *value);

/* "pilotguard:profile=..." */
const char *pg_tag_format(struct pg_pool *pool, const struct pg_tag *tag);

/* Finds the tag in a comment, which may be NULL. False if there is none, or it has no profile. */
bool pg_tag_read(struct pg_pool *pool, const char *comment, struct pg_tag *tag);

/* The comment with `tag` in place of any that it held, or with none if `tag` is NULL. */
const char *pg_tag_write(struct pg_pool *pool, const char *comment, const struct pg_tag *tag);

/* Pairs in the tag's encoding, as in PG_ENV_CARRIED. Reading takes NULL. */
const char *pg_tag_format_fields(struct pg_pool *pool, pg_pairs fields);
pg_pairs pg_tag_read_fields(struct pg_pool *pool, const char *text);

#endif
