/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/workers/idle_tell.h"

#include "base/text.h"
#include "core/idle.h"
#include "launch/answer_code.h"
#include "launch/report.h"
#include "slurm/node_rpc.h"

/* slurmd's thread looks every few seconds whether a period is over. */
#define ROUND_S 10

static pg_millis quiet_for(const struct pg_watch *watch)
{
    return (watch->measured_at - watch->quiet_since) / PG_NS_PER_MS;
}

static bool is_overdue(const struct pg_watch *watch)
{
    return watch->max_idle && quiet_for(watch) >= watch->max_idle;
}

bool pg_watch_has_news(const struct pg_watch *watch)
{
    if (watch->noted_since && watch->noted_since != watch->quiet_since)
        return true;
    return !watch->is_left_alone && watch->measured_at >= watch->ask_at &&
           (is_overdue(watch) || (!watch->noted_since && quiet_for(watch) >= watch->idle_after));
}

static bool load(struct pg_pool *pool, const struct pg_watch *watch, struct pg_job_info *info)
{
    struct pg_rpc_reply reply =
        pg_node_rpc(pool, &(struct pg_rpc){PG_RPC_LOAD, .job_id = watch->job_id});
    *info = reply.info;
    if (info->owner != watch->user_id || info->has_ended ||
        !pg_tag_read(pool, info->admin_comment, &info->tag))
        *info = (struct pg_job_info){0};
    return reply.status == PG_RPC_DONE;
}

/* The update itself repeats the old comment, so that only a controller that agrees changes it. */
static struct pg_rpc_reply write_tag(struct pg_pool *pool, const struct pg_watch *watch,
                                     const struct pg_job_info *info, pg_seconds ends_after)
{
    struct pg_report report = {.message = {.launch = 1,
                                           .job_id = watch->job_id,
                                           .node = watch->node,
                                           .moment = PG_AT_IDLE,
                                           .user_id = watch->user_id},
                               .tag = info->tag,
                               .idle_s = (uint32_t)ends_after,
                               .comment = info->admin_comment,
                               .comment_read_at = info->read_at,
                               .tasks_to_say = info->tasks_to_say};
    if (ends_after)
        report.tag.reason = pg_reasons[PG_IDLE].name;
    return pg_node_rpc(pool, &(struct pg_rpc){PG_RPC_UPDATE, watch->job_id, info->tasks_to_say,
                                              info->admin_comment,
                                              .report = pg_report_to_list(pool, &report)});
}

/* A frozen job looks like a quiet one from here. */
static void discount_suspension(struct pg_watch *watch, const struct pg_job_info *info)
{
    pg_seconds resumed_ago = info->is_suspended ? 0 : info->read_at - info->suspend_time;
    if (resumed_ago * PG_SECOND < quiet_for(watch))
        watch->quiet_since =
            watch->measured_at - (resumed_ago > 0 ? resumed_ago : 0) * PG_SECOND * PG_NS_PER_MS;
}

/* Slurm may write the comment and still fail the update, as in an inactive partition. */
static bool is_marked_to_end(struct pg_pool *pool, const struct pg_watch *watch)
{
    struct pg_job_info info;
    return load(pool, watch, &info) && pg_equal(info.tag.reason, pg_reasons[PG_IDLE].name) &&
           !info.is_suspended;
}

/*
 * A node that is busy, dead or unmeasured writes no note, or does not renew it. So the pilot is
 * ended only while all its nodes have just said that it is idle.
 */
enum pg_told pg_watch_tell(struct pg_pool *pool, struct pg_watch *watch)
{
    struct pg_job_info info;
    if (!load(pool, watch, &info))
        return PG_TOLD_NOBODY;
    uint32_t node_count = (uint32_t)pg_pairs_get_number(info.fields, "min_nodes", 0);
    pg_deadline later = watch->measured_at + watch->idle_after * PG_NS_PER_MS;
    watch->is_left_alone = info.het_job_id || node_count > PG_IDLE_MOST_NODES;
    if (!info.exists || watch->is_left_alone) {
        watch->noted_since = 0;
        watch->ask_at = later;
        return PG_TOLD;
    }

    discount_suspension(watch, &info);
    bool is_idle = quiet_for(watch) >= watch->idle_after;
    if (!is_idle && !watch->noted_since)
        return PG_TOLD;
    pg_unix_time seen =
        info.read_at - (pg_clock_now_ns() - watch->measured_at) / PG_NS_PER_MS / PG_SECOND;
    struct pg_idleness own = {is_idle ? seen - quiet_for(watch) / PG_SECOND : 0, seen};
    pg_idle_note(pool, &info.tag, watch->node, own);
    struct pg_idleness whole = pg_idle_of_pilot(pool, &info.tag, node_count, info.suspend_time);
    bool ends = is_overdue(watch) && whole.since &&
                (whole.seen - whole.since) * PG_SECOND >= watch->max_idle &&
                info.read_at - whole.seen <= watch->period / PG_SECOND + ROUND_S;
    if (!whole.since && pg_equal(info.tag.reason, pg_reasons[PG_IDLE].name))
        info.tag.reason = NULL;

    struct pg_rpc_reply reply = write_tag(pool, watch, &info, ends ? whole.seen - whole.since : 0);
    bool is_spared = pg_answer_of_code((int)reply.code).answer == PG_ANSWER_OBSERVE;
    /* A controller that refuses the end refuses the note with it, which may be the first. */
    if (is_spared && watch->noted_since != watch->quiet_since)
        reply = write_tag(pool, watch, &info, 0);
    if (reply.status == PG_RPC_NOT_YET ||
        pg_answer_of_code((int)reply.code).answer == PG_ANSWER_AGAIN)
        return PG_TOLD;
    if (reply.status == PG_RPC_SILENT) {
        if (is_idle) /* it may have been written */
            watch->noted_since = 1;
        return PG_TOLD_NOBODY;
    }
    watch->noted_since = is_idle ? watch->quiet_since : 0;
    if (is_overdue(watch) && (ends || !whole.since || reply.status != PG_RPC_DONE))
        watch->ask_at = later;
    watch->label = info.array_task ? info.array_task : pg_format(pool, "%u", watch->job_id);
    return ends && !is_spared && is_marked_to_end(pool, watch) ? PG_TOLD_END : PG_TOLD;
}
