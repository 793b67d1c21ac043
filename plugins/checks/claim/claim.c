/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One start per lock: the launch that takes the claim on (source, id, lock_count) is the one. */
#include <string.h>

#include "base/text.h"
#include "checks/check.h"
#include "checks/claim/claim_dir.h"
#include "checks/claim/claim_file.h"

static bool job_has_left(const struct pg_claim_files *ledger, uint32_t job_id)
{
    const struct pg_launch *launch = ledger->context;
    return !launch->job_is_queued(ledger->pool, launch, job_id);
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

static struct pg_claim_files ledger_for(const struct pg_check *check)
{
    const struct pg_launch *launch = check->launch;
    return (struct pg_claim_files){.pool = check->pool,
                                   .folder = launch->config->claim_dir,
                                   .self = {.source = source_of(check->pool, launch),
                                            .key = launch->state_key,
                                            .lock_count = pg_pairs_get_number(
                                                check->facts, PG_FACT_LOCK_COUNT, PG_NO_LOCK_COUNT),
                                            .cluster = launch->cluster,
                                            .node = launch->node,
                                            .job_id = launch->job->job_id,
                                            .restart_count = launch->restart_count,
                                            .time = launch->now},
                                   .job_has_left = job_has_left,
                                   .context = launch};
}

static void report_holder(struct pg_check *check, const struct pg_claim *self,
                          const struct pg_claim *holder)
{
    struct pg_pool *pool = check->pool;
    bool counted = self->lock_count != PG_NO_LOCK_COUNT;
    const char *lock =
        counted ? pg_format(pool, "lock %lld of %s", self->lock_count, self->key) : self->key;
    if (!holder->nonce) {
        pg_find(pool, &check->findings, PG_ALREADY_CLAIMED,
                "%s is claimed by %s, which cannot be read", lock, holder->path);
        return;
    }
    struct pg_finding *finding = pg_find(pool, &check->findings, PG_ALREADY_CLAIMED,
                                         "%s was claimed by job %u on %s of cluster %s", lock,
                                         holder->job_id, holder->node, holder->cluster);
    if (!counted)
        finding->remedy = "Nothing is needed: it can start again once that job has left the queue.";
}

void pg_check_claim(struct pg_check *check)
{
    if (!pg_equal(pg_pairs_get(check->facts, PG_FACT_STATE), "Locked"))
        return;
    struct pg_pool *pool = check->pool;
    const struct pg_claim_files ledger = ledger_for(check);
    pg_check_awaits(check, "ClaimDir %s", ledger.folder);

    struct pg_user before;
    struct pg_claim holder;
    struct pg_error error;
    enum pg_claim_file_result result = PG_CLAIM_FAILED;
    if (pg_claim_dir_enter(pool, check->launch->config, &before, &error) &&
        pg_claim_dir_id(pool, ledger.folder, &error))
        result = pg_claim_file_take(&ledger, &holder, &error);
    pg_claim_dir_leave(&before);

    if (result == PG_CLAIM_LOST)
        report_holder(check, &ledger.self, &holder);
    else if (result == PG_CLAIM_FAILED)
        pg_find(pool, &check->findings, PG_STATE_UNKNOWN, "no claim can be taken on %s: %s",
                check->launch->node, error.message)
            ->remedy = "Mount the shared ClaimDir on that node, or prepare it once with "
                       "`pilotguard check --init`.";
}
