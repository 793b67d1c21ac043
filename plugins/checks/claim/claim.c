/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One start per lock: the launch that takes the claim on (source, id, lock_count) is the one. A
 * batch job's start is claimed in the same way, which holds even if the controller has lost all
 * trace of it.
 */
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/path.h"
#include "base/text.h"
#include "checks/check.h"
#include "checks/claim/claim_dir.h"
#include "checks/claim/claim_file.h"
#include "checks/claim/claim_watcher.h"
#include "core/verdict.h"
#include "os/file.h"

struct taking {
    const struct pg_launch *launch;
    bool holder_is_unknown; /* slurmctld did not say whether it has left the queue */
    struct pg_claim holder;
    struct pg_error error;
};

static bool job_has_left(const struct pg_claim_files *files, const struct pg_claim *claim)
{
    struct taking *taking = files->context;
    const struct pg_claim *self = &files->self;
    /* No two jobs have one id at once. This holds though the tag is lost or slurmctld silent. */
    if (claim->job_id == self->job_id && claim->submission && self->submission)
        return !pg_equal(claim->submission, self->submission);
    enum pg_queued queued = taking->launch->job_is_queued(
        files->pool, taking->launch,
        (struct pg_holder){claim->job_id, claim->user_id, claim->submission});
    taking->holder_is_unknown = queued == PG_QUEUED_UNKNOWN;
    return queued == PG_QUEUED_NO;
}

/* For a claim in a folder of ClaimDir, or with NULL in ClaimDir itself. */
static struct pg_claim_files files_for(struct pg_pool *pool, const char *part,
                                       struct pg_claim claim, struct taking *taking)
{
    const struct pg_launch *launch = taking->launch;
    const char *claim_dir = launch->config->claim_dir;
    claim.cluster = launch->cluster;
    claim.node = launch->node;
    claim.job_id = launch->job->job_id;
    claim.restart_count = launch->restart_count;
    claim.user_id = launch->user.uid;
    claim.submission = launch->submission;
    claim.time = launch->now;
    claim.owner = launch->claim_owner;
    claim.nonce = pg_claim_file_nonce(pool);
    return (struct pg_claim_files){pool, part ? pg_path_join(pool, claim_dir, part) : claim_dir,
                                   claim, job_has_left, taking};
}

static struct pg_claim_files files_for_start(struct pg_pool *pool, struct taking *taking)
{
    const struct pg_launch *launch = taking->launch;
    return files_for(pool, PG_CLAIM_STARTS,
                     (struct pg_claim){.source = launch->cluster, .key = launch->start_key},
                     taking);
}

/* Call pg_claim_dir_leave afterwards, whatever this returns. */
static bool enter(struct pg_check *check, struct pg_user *before, struct pg_error *error)
{
    const struct pg_config *config = check->launch->config;
    pg_check_awaits(check, "ClaimDir %s", config->claim_dir);
    return pg_claim_dir_enter(check->pool, config, before, error) &&
           pg_claim_dir_id(check->pool, config->claim_dir, error);
}

static bool refuses(const struct pg_launch *launch, enum pg_reason_id reason)
{
    return !pg_verdict_only_warns(launch->config, launch->profile, &pg_reasons[reason]);
}

/* Only then does a claim that the check never reported stand for a launch that never started. */
static bool refuses_without_claim(const struct pg_launch *launch)
{
    return refuses(launch, PG_CHECK_TIMEOUT) && refuses(launch, PG_CHECK_FAILED) &&
           refuses(launch, PG_STATE_UNKNOWN);
}

/* The claim of the start would refuse such a launch next, when it is too late to revoke. */
static bool find_earlier_start(struct pg_check *check, struct taking *taking)
{
    const struct pg_launch *launch = check->launch;
    if (!launch->start_key || launch->profile->requeue != PG_REQUEUE_NEVER ||
        !refuses(launch, PG_ALREADY_STARTED))
        return false;
    const struct pg_claim_files files = files_for_start(check->pool, taking);
    struct pg_claim start;
    if (!pg_claim_file_is_anothers(&files, &start))
        return false;
    pg_verdict_find_started(check->pool, &check->findings, launch->job->job_id, start.node,
                            launch->node);
    return true;
}

static enum pg_claim_file_result take_lock(struct pg_check *check, struct pg_claim claim,
                                           struct taking *taking)
{
    const struct pg_claim_files files = files_for(check->pool, NULL, claim, taking);
    struct pg_worker watcher = {0};
    if (refuses_without_claim(check->launch))
        watcher = pg_claim_watcher_start(&files, check->launch->deadline);
    enum pg_claim_file_result result = pg_claim_file_take(&files, &taking->holder, &taking->error);
    if (result == PG_CLAIM_FAILED || (result == PG_CLAIM_WON && find_earlier_start(check, taking)))
        pg_claim_watcher_revoke(&watcher);
    else
        pg_claim_watcher_dismiss(&watcher);
    return result;
}

static void find_failure(struct pg_check *check, enum pg_reason_id reason,
                         const struct taking *taking)
{
    pg_add_finding(check->pool, &check->findings, reason, "no claim can be taken on %s: %s",
                   check->launch->node, taking->error.message)
        ->remedy =
        taking->error.number == EACCES
            ? "Set ClaimUser= to the folder's owner: an export that squashes root needs one."
            : "Mount the shared ClaimDir on that node, or prepare it once with `pilotguard "
              "check --init`.";
}

/* Two profiles that spell one server's URL differently must still meet in one claim. */
static const char *source_of(struct pg_pool *pool, const struct pg_launch *launch)
{
    if (launch->profile->state == PG_STATE_COMMAND)
        return pg_join(pool, launch->state_command, " ");
    size_t length = strlen(launch->state_source);
    while (length && launch->state_source[length - 1] == '/')
        length--;
    return pg_copy_bytes(pool, launch->state_source, length);
}

static struct pg_claim claim_on_lock(struct pg_pool *pool, const struct pg_launch *launch,
                                     pg_pairs facts)
{
    return (struct pg_claim){.source = source_of(pool, launch),
                             .key = launch->state_key,
                             .lock_count =
                                 pg_pairs_get_number(facts, PG_FACT_LOCK_COUNT, PG_NO_LOCK_COUNT)};
}

struct pg_lock pg_check_lock(struct pg_pool *pool, const struct pg_launch *launch, pg_pairs facts)
{
    if (!pg_equal(pg_pairs_get(facts, PG_FACT_STATE), "Locked"))
        return (struct pg_lock){0};
    struct pg_claim claim = claim_on_lock(pool, launch, facts);
    const char *identity =
        pg_format(pool, "%" PRIx64 " %lld", pg_claim_hash(pool, &claim), claim.lock_count);
    bool is_counted = claim.lock_count != PG_NO_LOCK_COUNT;
    return (struct pg_lock){
        pg_hash(identity, strlen(identity)),
        is_counted ? pg_format(pool, "lock %lld of %s", claim.lock_count, claim.key) : claim.key,
        is_counted};
}

void pg_check_claim(struct pg_check *check)
{
    struct pg_pool *pool = check->pool;
    struct pg_lock lock = pg_check_lock(pool, check->launch, check->facts);
    if (!lock.name)
        return;
    struct taking taking = {.launch = check->launch};
    const struct pg_claim *holder = &taking.holder;
    struct pg_user before;
    enum pg_claim_file_result result = PG_CLAIM_FAILED;
    if (enter(check, &before, &taking.error))
        result = take_lock(check, claim_on_lock(pool, check->launch, check->facts), &taking);
    pg_claim_dir_leave(&before);
    if (result == PG_CLAIM_WON)
        return;
    if (result == PG_CLAIM_FAILED)
        find_failure(check, PG_STATE_UNKNOWN, &taking);
    else if (!holder->nonce)
        pg_add_finding(pool, &check->findings, PG_ALREADY_CLAIMED,
                       "%s is claimed by %s, which cannot be read", lock.name, holder->path);
    else if (taking.holder_is_unknown)
        pg_add_finding(
            pool, &check->findings, PG_STATE_UNKNOWN,
            "slurmctld does not tell %s whether job %u, which claimed %s, has left the queue",
            check->launch->node, holder->job_id, lock.name)
            ->remedy = "Make sure that slurmctld answers, or raise LaunchTimeout=.";
    else
        pg_verdict_find_claimed(pool, &check->findings, lock.name, lock.is_counted,
                                pg_format(pool, "job %u on %s of cluster %s", holder->job_id,
                                          holder->node, holder->cluster));
}

/* This one needs no watcher: a launch that hears nothing of it starts, so a late one is true. */
void pg_check_start_claim(struct pg_check *check)
{
    const struct pg_launch *launch = check->launch;
    struct taking taking = {.launch = launch};
    const struct pg_claim_files files = files_for_start(check->pool, &taking);
    struct pg_user before;
    enum pg_claim_file_result result = PG_CLAIM_FAILED;
    if (enter(check, &before, &taking.error) &&
        pg_file_make_folder(check->pool, files.folder, 0755, &taking.error))
        result = pg_claim_file_take(&files, &taking.holder, &taking.error);
    pg_claim_dir_leave(&before);
    if (result == PG_CLAIM_FAILED)
        find_failure(check, PG_RECORD_LOST, &taking);
    else if (result == PG_CLAIM_LOST)
        pg_verdict_find_started(check->pool, &check->findings, launch->job->job_id,
                                taking.holder.node, launch->node);
}
