/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/sources/clear.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

#include "cli/sources/state.h"
#include "core/delay.h"
#include "os/clock.h"
#include "slurm/client/controller.h"
#include "slurm/client/pending_job.h"

#define PATIENCE_MS (3 * PG_SECOND) /* with a worker that releases none of them */
#define LOOK_EVERY_MS 300

const char *pg_clear_short_id(struct pg_pool *pool, uint64_t id)
{
    return pg_format(pool, "%08" PRIx32, (uint32_t)id);
}

bool pg_clear_means(struct pg_pool *pool, const char *which, const char *profile, uint64_t id)
{
    return pg_equal(which, "all") || strcasecmp(which, profile) == 0 ||
           strcasecmp(which, pg_clear_short_id(pool, id)) == 0;
}

/* A begin time that somebody has changed since is no longer ours. */
static bool has_begin_from_submit(const struct pg_queued_job *job, const struct pg_tag *tag)
{
    return (uint64_t)job->eligible == tag->wait.backoff_until ||
           (uint64_t)job->eligible == tag->wait.avoid_hold;
}

/* The tag lacks the worker's begin times, but none of those lies further ahead than this. */
static bool may_wait_for_probe(const struct pg_backoff_lists *table, uint64_t id,
                               const struct pg_queued_job *job)
{
    PG_EACH (source, table->sources)
        if (source->id == id && source->is_probing && !source->observe)
            return job->eligible <= pg_delay_hold_until(source->hold_s, 0, time(NULL));
    return false;
}

bool pg_clear_find_waiting(struct pg_pool *pool, const struct pg_backoff_lists *table,
                           const char *which, pg_queue *waiting, struct pg_error *error)
{
    pg_queue queue = {0};
    if (!pg_controller_connect(pool, error) || !pg_queue_load(pool, &queue, error))
        return false;
    time_t now = time(NULL);
    PG_EACH (job, queue) {
        struct pg_tag tag;
        if (!job->pending || job->eligible <= now || !pg_tag_read(pool, job->admin_comment, &tag))
            continue;
        struct pg_journal_entry source = {
            .profile = tag.profile, .user_id = job->user_id, .captures = tag.captures};
        uint64_t id = pg_backoff_id(&source);
        if (pg_clear_means(pool, which, tag.profile, id) &&
            (has_begin_from_submit(job, &tag) || may_wait_for_probe(table, id, job)) &&
            !pg_source_state_of(pool, table, &source, now).pause)
            PG_PUSH(pool, waiting, *job);
    }
    return true;
}

static int by_id(const void *one, const void *other)
{
    uint32_t left = ((const struct pg_queued_job *)one)->id;
    uint32_t right = ((const struct pg_queued_job *)other)->id;
    return (left > right) - (left < right);
}

/* Moves those whose begin time has come forward from `waiting` to `released`. */
static bool look_again(struct pg_cli *cli, pg_queue *waiting, pg_strings *released)
{
    struct pg_pool scratch = {0};
    struct pg_error error;
    pg_queue queue = {0};
    bool is_loaded = pg_queue_load(&scratch, &queue, &error) ||
                     pg_cli_fail(cli, "cannot tell which pilots were released: %s", error.message);
    PG_SORT(queue, by_id);
    size_t kept = 0;
    PG_EACH (job, *waiting) {
        const struct pg_queued_job *seen =
            queue.count ? bsearch(job, queue.items, queue.count, sizeof *job, by_id) : NULL;
        if (!is_loaded || (seen && seen->pending && seen->eligible >= job->eligible))
            waiting->items[kept++] = *job;
        else
            PG_PUSH(cli->pool, released, job->label);
    }
    waiting->count = kept;
    pg_pool_clear(&scratch);
    return is_loaded;
}

/* Without the worker, the tag still says what to undo of a delay that was given at submit. */
static void release_without_worker(struct pg_cli *cli, const struct pg_queued_job *job,
                                   pg_strings *released)
{
    struct pg_tag tag;
    struct pg_error error;
    if (!pg_tag_read(cli->pool, job->admin_comment, &tag) || !has_begin_from_submit(job, &tag) ||
        job->eligible <= time(NULL))
        return;
    struct pg_job_changes changes = {true, .begin = (pg_unix_time)tag.wait.own_begin};
    if (pg_pending_job_change(cli->pool, job, &changes, &error))
        PG_PUSH(cli->pool, released, job->label);
    else
        pg_cli_fail(cli, "%s", error.message);
}

pg_strings pg_clear_await_release(struct pg_cli *cli, pg_queue waiting)
{
    pg_strings released = {0};
    pg_deadline deadline = pg_deadline_in(PATIENCE_MS);
    while (waiting.count && pg_deadline_pause(deadline, LOOK_EVERY_MS)) {
        size_t before = waiting.count;
        if (!look_again(cli, &waiting, &released))
            return released;
        if (waiting.count < before)
            deadline = pg_deadline_in(PATIENCE_MS);
    }
    PG_EACH (job, waiting)
        release_without_worker(cli, job, &released);
    return released;
}
