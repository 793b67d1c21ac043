/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/history/metrics_sources.h"

#include <inttypes.h>

#include "base/members.h"
#include "base/pairs_codec.h"
#include "base/path.h"
#include "cli/history/history.h"
#include "cli/status/overview.h"
#include "os/file.h"

#define TOTALS_FILE "metrics.totals"
#define VERSION_NOW "1"
#define OTHERS PG_COUNTERS_OTHER "\t" PG_COUNTERS_OTHER
#define KEPT_S (PG_DAY / PG_SECOND) /* a source's row, after its last pilot */

static const char *const states[] = {"flowing", "probing", "paused"};

struct row {
    const char *labels;
    uint64_t id;
    uint64_t core_s, idle_core_s;
    time_t seen_at;
    uint32_t healths[PG_HEALTH_COUNT];
    uint32_t states[PG_COUNT(states)];
};
typedef PG_LIST(struct row) rows;

#define SAVED(member) PG_MEMBER(struct row, #member, member)
static const struct pg_member saved_members[] = {SAVED(labels),      SAVED(id),      SAVED(core_s),
                                                 SAVED(idle_core_s), SAVED(seen_at), {0}};

struct totals {
    struct pg_pool *pool;
    size_t most;
    time_t counted_to; /* 0 before the first run */
    rows saved, shown; /* the first that is shown is that of all the others */
};

static void load(struct totals *totals, const char *path)
{
    struct pg_pool *pool = totals->pool;
    struct pg_file file;
    struct pg_error ignored;
    pg_pairs pairs;
    if (!pg_file_read(pool, path, 16 * PG_MIB, &file, &ignored) ||
        !pg_pairs_decode(pool, file.bytes, file.length, &pairs) ||
        !pg_equal(pg_pairs_get(pairs, "version"), VERSION_NOW))
        return;
    totals->counted_to = pg_pairs_get_number(pairs, "counted_to", 0);
    for (size_t i = 0;; i++) {
        struct row row = {0};
        pg_members_decode(pg_pairs_nested(pool, pairs, pg_format(pool, "%zu.", i)), saved_members,
                          &row);
        if (!row.labels)
            return;
        PG_PUSH(pool, &totals->saved, row);
    }
}

static bool save(const struct totals *totals, const char *path, time_t now)
{
    struct pg_pool *pool = totals->pool;
    struct pg_text bytes = {.pool = pool};
    struct pg_error ignored;
    pg_pairs pairs = {0};
    pg_pairs_add(pool, &pairs, "version", VERSION_NOW);
    pg_pairs_add_number(pool, &pairs, "counted_to", now);
    for (size_t i = 0; i < totals->shown.count; i++) {
        pg_pairs members = {0};
        pg_members_encode(pool, &members, saved_members, &totals->shown.items[i]);
        pg_pairs_nest(pool, &pairs, pg_format(pool, "%zu.", i), members);
    }
    pg_pairs_encode(&bytes, pairs);
    return pg_file_replace(pool, path, bytes.bytes, bytes.length, 0640, &ignored);
}

static struct row *labelled(rows among, const char *labels)
{
    PG_EACH (row, among)
        if (pg_equal(row->labels, labels))
            return row;
    return NULL;
}

/* Two sources that read the same share a row, since a repeated series would spoil the page. */
static struct row *row_of(struct totals *totals, uint64_t id, const char *profile, uint32_t user_id,
                          const char *captures)
{
    struct pg_pool *pool = totals->pool;
    PG_EACH (row, totals->shown)
        if (row->id == id)
            return row;
    if (totals->shown.count > totals->most)
        return totals->shown.items;
    const char *labels =
        pg_format(pool, "%s\t%s", pg_printable(pool, profile),
                  pg_printable(pool, pg_history_source(pool, profile, user_id, captures)));
    if (!labelled(totals->shown, labels)) {
        const struct row *saved = labelled(totals->saved, labels);
        PG_PUSH(pool, &totals->shown, saved ? *saved : (struct row){.labels = labels, .id = id});
    }
    return labelled(totals->shown, labels);
}

static void add_source(struct totals *totals, const struct pg_source *source, time_t now)
{
    struct row *row =
        row_of(totals, source->id, source->profile, source->user_id, source->captures);
    row->seen_at = now;
    for (size_t i = 0; i < PG_HEALTH_COUNT; i++)
        row->healths[i] += source->healths[i];
    for (size_t i = 0; i < PG_COUNT(states); i++)
        row->states[i] += pg_equal(pg_source_state_name(&source->state), states[i]);
}

static uint64_t core_seconds(const struct pg_queued_job *job, time_t from, time_t to)
{
    from = from > job->started ? from : job->started;
    from = from > job->suspended ? from : job->suspended;
    return to > from ? (uint64_t)(to - from) * job->cpu_count : 0;
}

/* Slurm lists a job for MinJobAge after its end, so its last seconds are counted too. */
static void add_time(struct totals *totals, const struct pg_queued_job *job, time_t now)
{
    struct pg_pool *pool = totals->pool;
    struct pg_pilot pilot = {.job = job};
    time_t from = totals->counted_to ? totals->counted_to : now;
    time_t to = job->active || job->ended > now ? now : job->ended;
    if (job->pending || job->is_suspended || !job->started || !core_seconds(job, from, to) ||
        !pg_tag_read(pool, job->admin_comment, &pilot.tag))
        return;
    struct pg_journal_entry source = pg_tag_entry_of_submission(job, &pilot.tag);
    struct row *row = row_of(totals, pg_backoff_id(&source), source.profile, source.user_id,
                             pg_journal_entry_captures(pool, &source));
    row->seen_at = now;
    row->core_s += core_seconds(job, from, to);
    if (pg_pilot_idle_since(pool, &pilot))
        row->idle_core_s += core_seconds(job, from, to);
}

static void add_gauges(struct pg_page *page, rows shown)
{
    struct pg_pool *pool = page->cli->pool;
    pg_page_begin_family(page, "source_pilots", "gauge", "Pilots in the queue, by their health.");
    PG_EACH (row, shown)
        for (size_t i = 0; i < PG_HEALTH_ENDED; i++)
            pg_page_add_sample(page, "", "profile,source,health",
                               pg_format(pool, "%s\t%s", row->labels, pg_healths[i].word),
                               row->healths[i]);
    pg_page_begin_family(page, "source_state", "gauge", "1 for the state that a source is in.");
    PG_EACH (row, shown)
        for (size_t i = 0; i < PG_COUNT(states); i++)
            pg_page_add_sample(page, "", "profile,source,state",
                               pg_format(pool, "%s\t%s", row->labels, states[i]), row->states[i]);
}

static void add_counters(struct pg_page *page, rows shown)
{
    pg_page_begin_family(page, "source_core_seconds_total", "counter",
                         "The cores that a source's pilots held, times the seconds.");
    PG_EACH (row, shown)
        pg_page_add_sample(page, "", "profile,source", row->labels, (double)row->core_s);
    pg_page_begin_family(page, "source_idle_core_seconds_total", "counter",
                         "Those of them in which a pilot was shown as idle.");
    PG_EACH (row, shown)
        pg_page_add_sample(page, "", "profile,source", row->labels, (double)row->idle_core_s);
}

void pg_metrics_add_sources(struct pg_page *page, const char *data_dir, size_t most)
{
    struct pg_pool *pool = page->cli->pool;
    struct pg_overview overview = {0};
    struct totals totals = {pool, .most = most};
    const char *path = pg_path_join(pool, data_dir, TOTALS_FILE);
    load(&totals, path);
    pg_overview_gather(page->cli, time(NULL), PG_ANY_USER, &overview);
    pg_page_add_gauge(page, "queue_readable", "1 if slurmctld listed its jobs for these figures.",
                      overview.has_queue);
    if (!overview.has_queue)
        return;

    const struct row *others = labelled(totals.saved, OTHERS);
    PG_PUSH(pool, &totals.shown, others ? *others : (struct row){.labels = OTHERS});
    PG_EACH (source, overview.sources)
        add_source(&totals, *source, overview.now);
    PG_EACH (job, overview.jobs)
        add_time(&totals, job, overview.now);
    PG_EACH (row, totals.saved)
        if (totals.shown.count <= most && overview.now - row->seen_at < KEPT_S &&
            !labelled(totals.shown, row->labels))
            PG_PUSH(pool, &totals.shown, *row);
    add_gauges(page, totals.shown);
    /* Totals that were not saved could fall at the next run. */
    if (save(&totals, path, overview.now))
        add_counters(page, totals.shown);
}
