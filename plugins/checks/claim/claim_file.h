/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Claims, as files in a folder that all nodes share. Every decision is one link(2), which the
 * server makes atomically even on NFS, of a file that is already complete and on the disk.
 */
#ifndef PG_CHECKS_CLAIM_CLAIM_FILE_H
#define PG_CHECKS_CLAIM_CLAIM_FILE_H

#include <stdint.h>
#include <time.h>

#include "base/error.h"
#include "base/list.h"
#include "base/units.h"

/* The folder in ClaimDir for the claims on batch jobs' starts, which have the same format. */
#define PG_CLAIM_STARTS "starts"
#define PG_NO_LOCK_COUNT (-1)

struct pg_claim {
    const char *source, *key;
    long long lock_count;

    const char *cluster, *node;
    uint32_t job_id; /* 0 for someone who prunes */
    uint32_t restart_count;
    /* These tell the job from others with its id, and are 0 and NULL if unknown. */
    uint32_t user_id;
    const char *submission;
    time_t time;
    const char *owner; /* who may take it again; NULL or empty for nobody */

    const char *path;
    const char *nonce; /* tells it from every other file that had its path; NULL if unreadable */
};
typedef PG_LIST(struct pg_claim) pg_claims;

struct pg_claim_files {
    struct pg_pool *pool;
    const char *folder;
    struct pg_claim self; /* who acts, and when; for pg_claim_file_take, also on what */
    /* Has the job of this claim of our cluster certainly left the queue? */
    bool (*job_has_left)(const struct pg_claim_files *files, const struct pg_claim *claim);
    void *context;
};

enum pg_claim_file_result {
    PG_CLAIM_WON,
    PG_CLAIM_LOST,
    PG_CLAIM_FAILED,
};

/*
 * Takes the claim `self`, with its nonce if it has one, or sets `holder` to the one in its way.
 * Only FAILED sets the error.
 */
enum pg_claim_file_result pg_claim_file_take(const struct pg_claim_files *files,
                                             struct pg_claim *holder, struct pg_error *error);

/* False if nobody has the claim `self`, or if it is its owner's own. */
bool pg_claim_file_is_anothers(const struct pg_claim_files *files, struct pg_claim *holder);

/*
 * Lets the next taker replace the claim with `self`'s nonce, whether that is in place yet or not.
 * Only for one that has started nothing. LOST if its owner has taken it again, and so keeps it.
 */
enum pg_claim_file_result pg_claim_file_revoke(const struct pg_claim_files *files,
                                               struct pg_error *error);

/* What tells one claim from another, but for its lock_count. */
uint64_t pg_claim_hash(struct pg_pool *pool, const struct pg_claim *claim);

/* Has its holder certainly left the queue? */
bool pg_claim_file_is_over(const struct pg_claim_files *files, const struct pg_claim *claim);

/* Removes that very claim, and never a later one. LOST if another is doing so, or has done. */
enum pg_claim_file_result pg_claim_file_release(const struct pg_claim_files *files,
                                                const struct pg_claim *claim,
                                                struct pg_error *error);

/* All claims, in the order of their names. */
bool pg_claim_file_list(const struct pg_claim_files *files, pg_claims *claims,
                        struct pg_error *error);

/* Removes the working files that crashes have left behind. */
void pg_claim_file_sweep(const struct pg_claim_files *files);

/* Makes a file that must not exist yet, whole or not at all. LOST if it does exist. */
enum pg_claim_file_result pg_claim_file_place(struct pg_pool *pool, const char *path,
                                              const char *text, struct pg_error *error);

/* Sixteen hexadecimal digits that no other call returns. */
const char *pg_claim_file_nonce(struct pg_pool *pool);

#endif
