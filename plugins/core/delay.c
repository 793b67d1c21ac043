/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/delay.h"

/* Every pilot of a source gets these, and a home-made script may take any number for the id. */
#define BACKOFF_NOTICE                                                                             \
    "pilotguard: back-off: this pilot waits because its source keeps failing: see pilotguard "     \
    "status"
#define PAUSE_NOTICE                                                                               \
    "pilotguard: this pilot waits because its source is paused: see pilotguard status"

#define BEGIN_TIME "begin_time"
/*
 * The worker ends this wait within a moment, or once it is through a deep queue. Should it fail,
 * the job then starts as it is.
 */
#define STEERING_HOLD_S 15
/* Any shorter, and the worker could not renew a wait in time. */
#define SHORTEST_HOLD_S 10

static struct pg_pair *last_edit(pg_pairs edits, const char *key)
{
    struct pg_pair *last = NULL;
    PG_EACH (edit, edits)
        if (pg_equal(edit->key, key))
            last = edit;
    return last;
}

static uint64_t begin_time(const struct pg_job *job, pg_pairs edits)
{
    const struct pg_pair *edit = last_edit(edits, BEGIN_TIME);
    uint64_t time = edit ? 0 : job->begin_time;
    if (edit)
        pg_parse_number(edit->value, INT64_MAX, &time);
    return time;
}

static void rewrite_tag(struct pg_pool *pool, struct pg_decision *decision)
{
    struct pg_pair *comment = last_edit(decision->edits, "admin_comment");
    decision->tag_text = pg_tag_format(pool, &decision->tag);
    if (comment)
        comment->value = pg_tag_write(pool, comment->value, &decision->tag);
}

void pg_delay_for_backoff(struct pg_pool *pool, const struct pg_request *request,
                          const struct pg_wait *wait, struct pg_decision *decision)
{
    pg_pairs *edits = decision->tag.observe ? &decision->withheld : &decision->edits;
    uint64_t own = begin_time(request->job, *edits);
    uint64_t until = (uint64_t)request->now + wait->seconds;
    if (!wait->seconds || own >= until)
        return;
    pg_pairs_add_number(pool, edits, BEGIN_TIME, (long long)until);
    decision->backoff_s = wait->seconds;
    if (decision->tag.observe)
        return;

    decision->tag.wait = (struct pg_tag_wait){.own_begin = own > (uint64_t)request->now ? own : 0,
                                              .backoff_s = wait->seconds,
                                              .backoff_until = until,
                                              .failed_job = wait->failed_job,
                                              .failed_reason = pg_copy(pool, wait->reason)};
    rewrite_tag(pool, decision);
    PG_PUSH(pool, &decision->notices, BACKOFF_NOTICE);
}

/* Returns false if the job's begin time is later already. */
static bool hold(struct pg_pool *pool, const struct pg_request *request, uint64_t until,
                 struct pg_decision *decision)
{
    uint64_t begin = begin_time(request->job, decision->edits);
    if (begin >= until)
        return false;
    if (!decision->tag.wait.backoff_until && begin > (uint64_t)request->now)
        decision->tag.wait.own_begin = begin;
    pg_pairs_add_number(pool, &decision->edits, BEGIN_TIME, (long long)until);
    return true;
}

/* Slurm updates no job of scrontab's, and cannot tell where one component of many would run. */
void pg_delay_for_avoidance(struct pg_pool *pool, const struct pg_request *request,
                            struct pg_decision *decision)
{
    const struct pg_job *job = request->job;
    uint64_t until = (uint64_t)request->now + STEERING_HOLD_S;
    if (decision->tag.observe || job->from_scrontab || job->het_job_offset != PG_NO_VAL ||
        !pg_empty(job->req_nodes) || !hold(pool, request, until, decision))
        return;
    decision->tag.wait.avoid_hold = until;
    rewrite_tag(pool, decision);
}

time_t pg_delay_hold_until(uint32_t hold_s, time_t end, time_t now)
{
    time_t until = now + (hold_s > SHORTEST_HOLD_S ? hold_s : SHORTEST_HOLD_S);
    return end && end < until ? end : until;
}

const char *pg_delay_describe_pause(struct pg_pool *pool, const struct pg_pause *pause, time_t now)
{
    const char *end =
        pause->until
            ? pg_concat(pool, "for ", pg_format_duration(pool, (pause->until - now) * PG_SECOND))
            : "until resumed";
    return pg_printable(pool, pg_format(pool, "paused by %s %s%s%s", pause->by, end,
                                        *pause->reason ? ": " : "", pause->reason));
}

void pg_delay_for_pause(struct pg_pool *pool, const struct pg_request *request,
                        const struct pg_pause *pause, struct pg_decision *decision)
{
    struct pg_tag_wait *wait = &decision->tag.wait;
    uint64_t until = (uint64_t)pg_delay_hold_until(pause->hold_s, pause->until, request->now);
    if (hold(pool, request, until, decision))
        wait->pause_hold = until;
    wait->paused_by = pg_copy(pool, pause->by);
    wait->paused_reason = *pause->reason ? pg_copy(pool, pause->reason) : NULL;
    wait->paused_until = (uint64_t)pause->until;
    rewrite_tag(pool, decision);
    PG_PUSH(pool, &decision->notices, PAUSE_NOTICE);
}
