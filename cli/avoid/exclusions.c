/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/avoid/exclusions.h"

#include <time.h>

#include "core/delay.h"
#include "slurm/client/controller.h"
#include "slurm/client/pending_job.h"

/* Once its hold is over, a job could be scheduled while its exclusion is still on trial. */
#define LEAST_HOLD_LEFT_S 2
/* A job that runs keeps its exclusion, and would wait with it if it were requeued. */
#define REQUEUE_WATCH_S 300

struct pilot {
    struct pg_pool *pool;
    const struct pg_queued_job *job;
    struct pg_tag_wait wait;
    const char *own; /* its own excluded nodes, while it has ours after them; else NULL */
};

static void exclude(struct pilot *pilot)
{
    const char *own = pilot->job->excluded_nodes ? pilot->job->excluded_nodes : "";
    const char *all =
        pg_format(pilot->pool, "%s%s%s", own, *own ? "," : "", pilot->wait.avoided_nodes);
    struct pg_error refusal; /* as for a node that has left the cluster */
    if (pg_pending_job_exclude(pilot->pool, pilot->job, all, &refusal))
        pilot->own = own;
}

static bool lift(struct pilot *pilot, struct pg_error *error)
{
    if (!pg_pending_job_exclude(pilot->pool, pilot->job, pilot->own, error))
        return false;
    pilot->own = NULL;
    return true;
}

/* Each step can be repeated, since the hold ends last. */
static bool steer(struct pilot *pilot, struct pg_error *error)
{
    const struct pg_tag_wait *wait = &pilot->wait;
    uint64_t begin = wait->backoff_until ? wait->backoff_until : wait->own_begin;
    if (!pilot->own && pilot->job->eligible - time(NULL) >= LEAST_HOLD_LEFT_S)
        exclude(pilot);
    if (pilot->own && !pg_pending_job_can_start(pilot->pool, pilot->job) && !lift(pilot, error))
        return false;
    return pg_pending_job_set_begin(pilot->pool, pilot->job, (pg_unix_time)begin, error);
}

static bool update(struct pilot *pilot, struct pg_error *error)
{
    if (!pilot->job->pending)
        return true;
    if ((uint64_t)pilot->job->eligible == pilot->wait.avoid_hold)
        return steer(pilot, error);
    return !pilot->own || (uint64_t)time(NULL) < pilot->wait.avoid_until || lift(pilot, error);
}

static pg_unix_time next_look(const struct pilot *pilot)
{
    pg_unix_time end = (pg_unix_time)pilot->wait.avoid_until;
    pg_unix_time after_pause = time(NULL) + REQUEUE_WATCH_S;
    return pilot->job->pending || end > after_pause ? end : after_pause;
}

bool pg_exclusions_update(struct pg_pool *pool, uint32_t user_id, pg_unix_time *next_end,
                          struct pg_error *error)
{
    pg_queue queue = {0};
    if (!pg_controller_connect(pool, error) || !pg_queue_load_user(pool, user_id, &queue, error))
        return false;
    bool all_updated = true;
    *next_end = 0;
    PG_EACH (job, queue) {
        struct pg_tag tag;
        bool may_wait = job->pending || (job->active && job->may_requeue);
        if (!may_wait || !pg_tag_read(pool, job->admin_comment, &tag) || !tag.wait.avoided_nodes)
            continue;
        struct pilot pilot = {
            pool, job, tag.wait,
            pg_own_excluded_nodes(pool, job->excluded_nodes, tag.wait.avoided_nodes)};
        pg_unix_time end = next_look(&pilot);
        all_updated &= update(&pilot, error);
        if (pilot.own && (!*next_end || end < *next_end))
            *next_end = end;
    }
    return all_updated;
}
