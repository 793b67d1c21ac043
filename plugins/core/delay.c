/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "core/delay.h"

#include <inttypes.h>
#include <string.h>

#define BEGIN_TIME "begin_time"
/* The worker ends this wait within a moment. Should it fail, the job then starts as it is. */
#define LONGEST_HOLD_S 20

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
    PG_PUSH(pool, &decision->notices,
            pg_format(pool,
                      "pilotguard: back-off: this pilot waits %s, because the last %" PRIu32
                      " from its source failed; see `pilotguard why %" PRIu32 "`",
                      pg_format_duration(pool, wait->seconds * PG_SECOND), wait->failures,
                      wait->failed_job));
}

const char *pg_own_excluded_nodes(struct pg_pool *pool, const char *excluded, const char *avoided)
{
    if (pg_equal(excluded, avoided))
        return "";
    if (!excluded || !pg_ends_with(excluded, pg_concat(pool, ",", avoided)))
        return NULL;
    return pg_copy_bytes(pool, excluded, strlen(excluded) - strlen(avoided) - 1);
}

/* Slurm updates no job of scrontab's, and cannot tell where one component of many would run. */
static bool can_be_steered(struct pg_pool *pool, const struct pg_job *job, pg_pairs edits,
                           const char *nodes)
{
    const struct pg_pair *edit = last_edit(edits, "exc_nodes");
    return !job->from_scrontab && job->het_job_offset == PG_NO_VAL && pg_empty(job->req_nodes) &&
           !pg_own_excluded_nodes(pool, edit ? edit->value : job->exc_nodes, nodes);
}

bool pg_delay_for_avoidance(struct pg_pool *pool, const struct pg_request *request,
                            const struct pg_wait *wait, struct pg_decision *decision)
{
    if (!*wait->avoided_nodes || decision->tag.observe ||
        !can_be_steered(pool, request->job, decision->edits, wait->avoided_nodes))
        return false;
    uint64_t now = (uint64_t)request->now;
    uint64_t begin = begin_time(request->job, decision->edits);
    struct pg_tag_wait *tag = &decision->tag.wait;
    if (!tag->backoff_until && begin > now)
        tag->own_begin = begin;
    tag->avoided_nodes = pg_copy(pool, wait->avoided_nodes);
    tag->avoid_until =
        (begin > now ? begin : now) + (uint64_t)(decision->profile->backoff_max / PG_SECOND);
    tag->avoid_hold = begin < now + LONGEST_HOLD_S ? now + LONGEST_HOLD_S : begin + 1;
    pg_pairs_add_number(pool, &decision->edits, BEGIN_TIME, (long long)tag->avoid_hold);
    rewrite_tag(pool, decision);
    return true;
}
