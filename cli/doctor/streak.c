/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/doctor/streak.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "cli/history/journal_read.h"
#include "core/backoff.h"

struct launch {
    uint64_t source;
    size_t order; /* in the journal, whose times are too coarse to tell */
    const char *node, *profile, *reason;
    uint32_t job_id;
    pg_unix_time time;
    bool failed, is_avoided;
};

struct gathering {
    struct pg_pool *pool;
    PG_LIST(struct launch) launches;
};

/* A run of launches, oldest first. */
struct run {
    const struct launch *first, *last;
};
typedef PG_LIST(struct run) runs;

static void gather(const struct pg_journal_entry *entry, void *context)
{
    struct gathering *gathering = context;
    struct pg_pool *pool = gathering->pool;
    bool failed = entry->blames_node; /* any other failure says nothing of the node */
    bool started = entry->event == PG_EVENT_LAUNCH && entry->outcome == PG_OUTCOME_ALLOWED;
    if (entry->node && (failed || started))
        PG_PUSH(pool, &gathering->launches,
                (struct launch){.source = pg_backoff_id(entry),
                                .order = gathering->launches.count,
                                .node = pg_copy(pool, entry->node),
                                .profile = failed ? pg_copy(pool, entry->profile) : NULL,
                                .reason = pg_copy(pool, entry->reason),
                                .job_id = entry->job_id,
                                .time = entry->time,
                                .failed = failed,
                                .is_avoided = entry->is_avoided});
}

static int compare_numbers(uint64_t one, uint64_t other)
{
    return (one > other) - (one < other);
}

static int by_job(const void *first, const void *second)
{
    const struct launch *one = first;
    const struct launch *other = second;
    return one->job_id != other->job_id ? compare_numbers(one->job_id, other->job_id)
                                        : compare_numbers(one->order, other->order);
}

static int by_source_then_node(const void *first, const void *second)
{
    const struct launch *one = first;
    const struct launch *other = second;
    int order = compare_numbers(one->source, other->source);
    order = order ? order : strcmp(one->node, other->node);
    return order ? order : compare_numbers(one->order, other->order);
}

/* A start that ended as a short run was none, so only each job's last entry counts. */
static size_t keep_last_of_each_job(struct launch *launches, size_t count)
{
    qsort(launches, count, sizeof *launches, by_job);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || launches[i].job_id != launches[i + 1].job_id)
            launches[kept++] = launches[i];
    return kept;
}

/* For each node of one source: its last launches, as far back as they ended alike. */
static runs last_runs(struct pg_pool *pool, const struct launch *first, const struct launch *end)
{
    runs found = {0};
    for (const struct launch *launch = first; launch < end; launch++) {
        if (launch->failed != first->failed)
            first = launch;
        if (launch + 1 == end || !pg_equal(launch[1].node, launch->node)) {
            PG_PUSH(pool, &found, (struct run){first, launch});
            first = launch + 1;
        }
    }
    return found;
}

static void judge(struct pg_pool *pool, struct run failing, runs all, pg_streaks *streaks)
{
    const struct launch *last = failing.last;
    uint32_t failures = (uint32_t)(last - failing.first + 1);
    if (failures < PG_SHORTEST_STREAK && !last->is_avoided)
        return;
    bool started_since = false, interleaved = false;
    PG_EACH (other, all) {
        for (const struct launch *start = other->first; start <= other->last && !start->failed;
             start++) {
            started_since |= start->order > failing.first->order;
            interleaved |= start->order > failing.first->order && start->order < last->order;
        }
    }
    if (started_since)
        PG_PUSH(pool, streaks,
                (struct pg_streak){.node = pg_copy(pool, last->node),
                                   .profile = pg_copy(pool, last->profile),
                                   .failures = failures,
                                   .reason = pg_copy(pool, last->reason),
                                   .job_id = last->job_id,
                                   .time = last->time,
                                   .interleaved = interleaved && failures >= PG_SHORTEST_STREAK});
}

static void find_streaks(struct pg_pool *pool, struct gathering *gathering, pg_streaks *streaks)
{
    struct launch *first = gathering->launches.items;
    size_t count = keep_last_of_each_job(first, gathering->launches.count);
    qsort(first, count, sizeof *first, by_source_then_node);
    for (struct launch *end = first + count, *next = first; first < end; first = next) {
        while (next < end && next->source == first->source)
            next++;
        runs all = last_runs(gathering->pool, first, next);
        PG_EACH (run, all)
            if (run->last->failed)
                judge(pool, *run, all, streaks);
    }
}

bool pg_streaks_load(struct pg_pool *pool, const char *data_dir, pg_unix_time since,
                     pg_streaks *streaks, struct pg_error *error)
{
    struct pg_pool scratch = {0};
    struct gathering gathering = {.pool = &scratch};
    struct pg_journal_query query = {
        .since = since, .containing = "\"node\"", .visit = gather, .context = &gathering};
    bool read = pg_journal_read(pool, data_dir, &query, error);
    if (read && gathering.launches.count)
        find_streaks(pool, &gathering, streaks);
    pg_pool_clear(&scratch);
    return read || error->number == ENOENT;
}
