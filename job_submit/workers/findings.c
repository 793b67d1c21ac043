/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/workers/findings.h"

#include <inttypes.h>
#include <stdlib.h>

#include "core/departure.h"
#include "core/queue_protocol.h"
#include "os/worker.h"
#include "slurm/client/hostlist.h"

/* Slurm may cancel the job a moment before it drains the node. */
#define DRAIN_WAIT_S 2
/* More than one controller ever numbers, and so few that two controllers' numbers do not meet. */
#define MOST_SUBMISSIONS ((uint64_t)1 << 40)

void pg_say_to_plugin(struct pg_pool *pool, const char *key, const char *value, pg_pairs more)
{
    struct pg_error gone;
    pg_pairs_add(pool, &more, key, value);
    pg_channel_send(pool, PG_WORKER_CHANNEL, more, PG_NEVER, &gone);
}

static bool may_be_prologs(const struct pg_watched_pilot *pilot)
{
    return !pilot->has_left && !pilot->was_launched && pilot->job->first_node &&
           pg_equal(pilot->job->end_state, "CANCELLED");
}

bool pg_departures_need_nodes(pg_watched_pilots pilots)
{
    PG_EACH (pilot, pilots)
        if (may_be_prologs(pilot))
            return true;
    return false;
}

static const char *drained_by_prolog(struct pg_pool *pool, const struct pg_queued_job *job,
                                     pg_nodes nodes)
{
    pg_strings names = pg_hostlist_expand(pool, job->nodes);
    PG_PUSH(pool, &names, job->first_node);
    PG_EACH (name, names) {
        const struct pg_node *node = pg_nodes_find(nodes, *name);
        if (node && pg_after(node->reason, "Prolog error") && node->reason_set >= job->started)
            return *name;
    }
    return NULL;
}

static struct pg_departure describe(struct pg_pool *pool, const struct pg_watched_pilot *pilot,
                                    const char *drained)
{
    const struct pg_queued_job *job = pilot->job;
    struct pg_tag tag;
    pg_tag_read(pool, job->admin_comment, &tag);
    return (struct pg_departure){.job_id = job->id,
                                 .user_id = job->user_id,
                                 .array_task =
                                     job->array_id && !pilot->is_array ? job->label : NULL,
                                 .tag = pilot->tag,
                                 .state = job->end_state,
                                 .node = drained ? drained : job->first_node,
                                 .was_launched = pilot->was_launched,
                                 .prolog_failed = drained,
                                 .was_idle = pg_equal(tag.reason, pg_reasons[PG_IDLE].name),
                                 .submitted_at = job->submitted,
                                 .started_at = job->started,
                                 .ended_at = job->ended,
                                 .run_time_s = (uint32_t)job->run_time_s};
}

bool pg_departures_report(struct pg_pool *pool, pg_watched_pilots pilots, pg_nodes nodes,
                          time_t now)
{
    bool may_change = false;
    PG_EACH (pilot, pilots) {
        if (!pilot->job->end_state || pilot->has_left || pilot->job->follows_component)
            continue;
        const char *drained =
            may_be_prologs(pilot) ? drained_by_prolog(pool, pilot->job, nodes) : NULL;
        if (may_be_prologs(pilot) && !drained && now < pilot->job->ended + DRAIN_WAIT_S) {
            may_change = true;
            continue;
        }
        struct pg_pool scratch = {0};
        struct pg_departure departure = describe(pool, pilot, drained);
        struct pg_journal_entry entry;
        pg_pairs message = {0};
        may_change |= pg_departure_describe(&scratch, &departure, now, &entry) &&
                      entry.exit_counts && !departure.was_launched;
        pg_members_encode(&scratch, &message, pg_departure_members, &departure);
        pg_say_to_plugin(&scratch, PG_QUEUE_SAY_LEFT, "", message);
        pg_pool_clear(&scratch);
        pilot->has_left = true;
    }
    return may_change;
}

static int64_t tasks_of(const struct pg_watched_pilot *pilot, uint64_t next_submission)
{
    const char *submission = pilot->read->submission;
    if (pilot->job->end_state || pilot->job->follows_component ||
        (submission && strtoull(submission, NULL, 16) - next_submission < MOST_SUBMISSIONS))
        return 0;
    return pilot->is_array ? pilot->job->waiting_tasks : 1;
}

static int by_source(const void *one, const void *other)
{
    uint64_t left = ((const struct pg_pilot_count *)one)->source;
    uint64_t right = ((const struct pg_pilot_count *)other)->source;
    return (left > right) - (left < right);
}

void pg_counts_report(struct pg_pool *pool, uint32_t user_id, pg_watched_pilots pilots,
                      const struct pg_settled_counts *settled)
{
    PG_LIST(struct pg_pilot_count) parts = {0};
    PG_EACH (count, settled->counts)
        if (count->user_id == user_id)
            PG_PUSH(pool, &parts,
                    (struct pg_pilot_count){count->source, .offset = -count->submitted});
    PG_EACH (pilot, pilots) {
        struct pg_pilot_count part = {pilot->source,
                                      .offset = tasks_of(pilot, settled->next_submission)};
        if (parts.count && parts.items[parts.count - 1].source == part.source)
            parts.items[parts.count - 1].offset += part.offset;
        else
            PG_PUSH(pool, &parts, part);
    }
    PG_SORT(parts, by_source);

    pg_pairs message = {0};
    int64_t offset = 0;
    for (size_t i = 0; i < parts.count; i++) {
        offset += parts.items[i].offset;
        if (i + 1 < parts.count && parts.items[i + 1].source == parts.items[i].source)
            continue;
        pg_pairs_add_number(pool, &message, pg_format(pool, "%" PRIu64, parts.items[i].source),
                            offset);
        offset = 0;
    }
    pg_say_to_plugin(pool, PG_QUEUE_SAY_COUNTS, pg_format(pool, "%u", user_id), message);
}
