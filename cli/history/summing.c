/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The journal has the decisions for as far back as it goes, and the jobs' tags have the rest. Hours
 * come from accounting, and from the queue for a run that accounting lacks.
 */
#include "cli/history/summing.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "cli/history/history.h"
#include "cli/history/tag_entries.h"
#include "slurm/client/accounting.h"
#include "slurm/client/cluster.h"
#include "slurm/client/controller.h"

#define DEFAULT_SPAN_S (7 * PG_DAY / PG_SECOND)
#define LATEST_ENTRY_S 3600 /* after a run's end; any later is of another job with its id */

static const struct pg_reason journal_damaged = {
    .name = "journal-damaged",
    .remedy = "A crash or a full disk tears a line. Many such lines may be a later pilotguard's.",
};

static const struct pg_reason accounting_unread = {
    .name = "accounting-unread",
    .remedy = "Hours and older pilots are missing. Run this again once sacct works.",
};

/* What one of the journal's entries says of a job, whose tag may have been overwritten since. */
struct mention {
    struct pg_row *row;
    uint32_t id, user_id, time;
    uint8_t reason; /* counted from 1; 0 for none */
    bool is_launch, is_preemption;
};

/* A pilot in the queue. Accounting learns the tag only at a job's end. */
struct listed {
    struct pg_queued_job job;
    bool is_counted;
};

struct reading {
    struct pg_summing *report;
    time_t last;           /* the last second whose entries count */
    time_t journal_begins; /* later than `last`, if there is no journal */
    PG_LIST(struct mention) mentions;
    PG_LIST(struct listed) listed;
};

static bool has_reason(const struct pg_journal_entry *entry, const char *reason)
{
    PG_EACH (finding, entry->findings)
        if (pg_equal(finding->reason->name, reason))
            return true;
    return pg_equal(entry->reason, reason);
}

static bool wants_source(const struct pg_report_filter *only, const struct pg_journal_entry *entry)
{
    return (!only->profile || strcasecmp(only->profile, entry->profile) == 0) &&
           (!only->user || only->user->uid == entry->user_id);
}

static bool wants_entry(const struct pg_report_filter *only, const struct pg_journal_entry *entry)
{
    return wants_source(only, entry) && (!only->reason || has_reason(entry, only->reason));
}

static void visit(const struct pg_journal_entry *entry, void *context)
{
    struct reading *reading = context;
    struct pg_summing *report = reading->report;
    if (!wants_entry(&report->only, entry))
        return;
    if (entry->time <= reading->last)
        pg_totals_add(entry, &report->totals);
    if (!entry->job_id || entry->event == PG_EVENT_UPDATE || entry->event == PG_EVENT_STEP)
        return;
    const struct pg_reason *reason = entry->reason ? pg_reason_named(entry->reason) : NULL;
    struct pg_row *row = pg_totals_cost_row(&report->totals, entry);
    PG_PUSH(report->cli->pool, &reading->mentions,
            (struct mention){row, entry->job_id, entry->user_id, (uint32_t)entry->time,
                             (uint8_t)(reason ? reason - pg_reasons + 1 : 0),
                             entry->event == PG_EVENT_LAUNCH, pg_equal(entry->state, "PREEMPTED")});
}

static void visit_gap(const struct pg_journal_gap *gap, void *context)
{
    struct pg_summing *report = ((struct reading *)context)->report;
    if (report->only.user && report->only.user->uid != gap->user_id)
        return;
    PG_EACH (known, report->gaps) {
        if (known->user_id != gap->user_id)
            continue;
        known->lines += gap->lines;
        known->until = gap->until > known->until ? gap->until : known->until;
        return;
    }
    PG_PUSH(report->cli->pool, &report->gaps, *gap);
}

static int by_id_and_time(const void *one, const void *other)
{
    const struct mention *left = one;
    const struct mention *right = other;
    if (left->id != right->id)
        return left->id < right->id ? -1 : 1;
    return (left->time > right->time) - (left->time < right->time);
}

/* False if there is a journal, and it fails. `error` is also set if it is absent or another's. */
static bool read_journal(struct reading *reading, const char *data_dir, struct pg_error *error)
{
    struct pg_summing *report = reading->report;
    struct pg_pool *pool = report->cli->pool;
    struct pg_journal_query query = {
        .since = report->span.since, .visit = visit, .visit_gap = visit_gap, .context = reading};
    report->has_journal = pg_journal_read(pool, data_dir, &query, error);
    if (!report->has_journal &&
        (query.first || (error->number != ENOENT && error->number != EACCES)))
        return false;
    if (query.damaged)
        pg_cli_report(report->cli,
                      &(struct pg_finding){
                          &journal_damaged, PG_WARNING,
                          pg_format(pool, "lines passed over in %s: %zu", data_dir, query.damaged),
                          .remedy = journal_damaged.remedy});
    reading->journal_begins = query.first ? query.first : report->span.until + 1;
    if (!report->span.since)
        report->span.since = reading->journal_begins <= report->span.until
                                 ? reading->journal_begins
                                 : report->span.until - DEFAULT_SPAN_S;
    PG_SORT(reading->mentions, by_id_and_time);
    return true;
}

/* The journal's mentions of this run, as one. Its row is NULL if there are none. */
static struct mention recall(const struct reading *reading, const struct pg_queued_job *run)
{
    const struct mention first = {.id = run->id, .time = (uint32_t)run->submitted};
    size_t at = 0;
    for (size_t end = reading->mentions.count; at < end;) {
        size_t middle = at + (end - at) / 2;
        if (by_id_and_time(&reading->mentions.items[middle], &first) < 0)
            at = middle + 1;
        else
            end = middle;
    }
    struct mention all = {0};
    for (; at < reading->mentions.count && reading->mentions.items[at].id == run->id; at++) {
        const struct mention *mention = &reading->mentions.items[at];
        if (mention->user_id != run->user_id)
            continue;
        /* A second launch begins the job's next run. */
        if ((run->ended && mention->time > run->ended + LATEST_ENTRY_S) ||
            (all.is_launch && mention->is_launch))
            break;
        all.row = mention->row;
        all.is_launch |= mention->is_launch;
        all.is_preemption |= mention->is_preemption;
        all.reason = mention->reason ? mention->reason : all.reason;
    }
    return all;
}

/* What the tag tells of the time before the journal. */
static void add_entries(struct reading *reading, struct pg_pool *scratch,
                        const struct pg_queued_job *run, const struct pg_tag *tag, bool has_launch)
{
    struct pg_summing *report = reading->report;
    pg_journal_entries entries = {0};
    /* A requeued job is submitted anew for each run, and one task has its array's own id. */
    if (!tag->started && !run->restarts && strtoul(run->label, NULL, 10) == run->id)
        PG_PUSH(scratch, &entries, pg_tag_entry_of_submission(run, tag));
    if (!has_launch && run->started && !run->pending)
        pg_tag_entries_of_launch(scratch, run, tag, &entries);
    PG_EACH (entry, entries)
        if (entry->time >= report->span.since && entry->time <= reading->last &&
            entry->time < reading->journal_begins && wants_entry(&report->only, entry))
            pg_totals_add(entry, &report->totals);
}

static bool left_while_put_off(const struct pg_queued_job *run, const struct pg_tag *tag,
                               struct pg_span span)
{
    return (tag->wait.backoff_until || tag->wait.paused_by) && tag->launch == PG_LAUNCH_NONE &&
           pg_empty(run->allocated) && !run->pending && run->ended >= span.since &&
           run->ended <= span.until;
}

/* Returns the row for its hours, or NULL if it is not wanted. */
static struct pg_row *add_tag(struct reading *reading, struct pg_pool *scratch,
                              const struct pg_queued_job *run, const struct pg_tag *tag,
                              bool has_launch)
{
    struct pg_summing *report = reading->report;
    const char *reason = report->only.reason;
    const struct pg_journal_entry source = pg_tag_entry_of_submission(run, tag);
    if (!wants_source(&report->only, &source) ||
        (reason && !pg_equal(reason, tag->reason) && !pg_strings_have(tag->warnings, reason)))
        return NULL;
    if (run->submitted < reading->journal_begins && !pg_equal(run->state, "RESIZING"))
        add_entries(reading, scratch, run, tag, has_launch);
    report->totals.spared.waited += left_while_put_off(run, tag, report->span);
    return pg_totals_cost_row(&report->totals, &source);
}

static void add_run(struct reading *reading, const struct pg_queued_job *run, pg_millis used)
{
    struct pg_summing *report = reading->report;
    struct pg_pool_start start;
    struct pg_pool scratch = PG_POOL_IN(&start);
    struct mention known = recall(reading, run);
    const char *reason = known.reason ? pg_reasons[known.reason - 1].name : NULL;
    struct pg_tag tag;
    if (pg_tag_read(&scratch, run->admin_comment, &tag)) {
        struct pg_row *row = add_tag(reading, &scratch, run, &tag, known.is_launch);
        known.row = row ? row : known.row;
        reason = reason && !pg_equal(tag.reason, pg_reasons[PG_IDLE].name) ? reason : tag.reason;
    }
    if (known.row) {
        struct pg_queued_job ended = *run;
        /* Before Slurm 24.05, accounting does not know that a pilot left in its grace time. */
        ended.end_state = known.is_preemption ? "PREEMPTED" : run->end_state;
        struct pg_holding holding = pg_holding_of(&ended, reason, used, report->span);
        pg_totals_add_holding(&report->totals, known.row, &holding);
    }
    pg_pool_clear(&scratch);
}

static bool may_be_pilot(const struct reading *reading, const struct pg_queued_job *run)
{
    return (run->admin_comment && strstr(run->admin_comment, "pilotguard")) ||
           recall(reading, run).row;
}

static int by_job_id(const void *one, const void *other)
{
    uint32_t left = ((const struct listed *)one)->job.id;
    uint32_t right = ((const struct listed *)other)->job.id;
    return (left > right) - (left < right);
}

static bool read_queue(struct reading *reading, struct pg_error *error)
{
    struct pg_pool *pool = reading->report->cli->pool;
    struct pg_cluster_settings settings;
    pg_queue queue = {0};
    if (!pg_controller_connect(pool, error) || !pg_cluster_settings_load(pool, &settings, error) ||
        !pg_queue_load(pool, &queue, error))
        return false;
    if (settings.hides_jobs)
        PG_PUSH(pool, &reading->report->notes,
                "PrivateData may hide other users' pilots; run this as root.");
    PG_EACH (job, queue)
        if (may_be_pilot(reading, job))
            PG_PUSH(pool, &reading->listed, (struct listed){*job, false});
    PG_SORT(reading->listed, by_job_id);
    return true;
}

static struct listed *find_listed(const struct reading *reading, const struct pg_queued_job *run)
{
    const struct listed key = {.job.id = run->id};
    struct listed *listed =
        reading->listed.count
            ? bsearch(&key, reading->listed.items, reading->listed.count, sizeof key, by_job_id)
            : NULL;
    return listed && run->submitted >= listed->job.submitted ? listed : NULL;
}

static void take_run(void *context, const struct pg_queued_job *accounted, pg_millis used)
{
    struct reading *reading = context;
    struct listed *listed = find_listed(reading, accounted);
    struct pg_queued_job run = *accounted;
    /* Accounting lags, and may never hear of a job's end. At first it may even lack the user. */
    if (!run.ended && reading->report->has_queue)
        return;
    if (listed && (run.user_id != listed->job.user_id || pg_empty(run.allocated)))
        return;
    if (listed) {
        listed->is_counted |= !pg_equal(run.state, "RESIZING");
        run.admin_comment = listed->job.admin_comment;
        run.end_state = listed->is_counted ? listed->job.end_state : run.end_state;
        run.exit_code_is_cut &= !listed->job.wait_status;
        run.wait_status = listed->job.wait_status ? listed->job.wait_status : run.wait_status;
        /* The queue has a resized job's whole time, and only its last size. */
        if (!listed->is_counted)
            listed->job.run_time_s -= run.run_time_s;
    }
    add_run(reading, &run, used);
}

static bool wants_use(void *context, const struct pg_queued_job *run)
{
    const struct reading *reading = context;
    return pg_cost_needs_use(run, NULL) &&
           (may_be_pilot(reading, run) || find_listed(reading, run));
}

static bool read_accounting(struct reading *reading, struct pg_error *error)
{
    struct pg_summing *report = reading->report;
    struct pg_pool *pool = report->cli->pool;
    struct pg_accounting_reader reader = {
        take_run, pg_cost_can_measure_use(pool) ? wants_use : NULL, .context = reading};
    if (!pg_accounting_read(pool, report->span.since, report->span.until, &reader, error))
        return false;
    report->has_accounting = !reader.is_disabled;
    if (reader.is_disabled)
        PG_PUSH(pool, &report->notes,
                "With no accounting, only the pilots that Slurm still lists have hours.");
    else if (!reader.wants_use && report->totals.cost.seconds[PG_CORES][PG_FATE_UNMEASURED])
        PG_PUSH(pool, &report->notes,
                "Accounting shows idleness only with JobAcctGatherType=jobacct_gather/cgroup.");
    return true;
}

static void read_slurm(struct reading *reading)
{
    struct pg_summing *report = reading->report;
    struct pg_cli *cli = report->cli;
    struct pg_error error = {0};
    report->has_queue = read_queue(reading, &error);
    if (!report->has_queue)
        PG_PUSH(cli->pool, &report->notes,
                pg_format(cli->pool, "The queue could not be read, so hours are missing: %s.",
                          error.message));
    /* Without a slurm.conf that it can use, sacct would wait for a minute. */
    if (!report->has_queue && error.number != ECONNREFUSED)
        return;
    if (!read_accounting(reading, &error)) {
        if (report->has_journal)
            pg_cli_report(cli, &(struct pg_finding){&accounting_unread, PG_WARNING, error.message,
                                                    .remedy = accounting_unread.remedy});
        else
            pg_cli_fail(cli, "%s", error.message);
        PG_PUSH(cli->pool, &report->notes, "Accounting could not be read, so hours are missing.");
    }
    PG_EACH (listed, reading->listed)
        if (!listed->is_counted)
            add_run(reading, &listed->job, 0);
}

bool pg_summing_read(struct pg_summing *report, const char *data_dir)
{
    struct pg_cli *cli = report->cli;
    /* The journal may have entries from a clock that has since been put back. */
    struct reading reading = {report, .last = pg_cli_option(cli, "until") ? report->span.until - 1
                                                                          : INT64_MAX};
    struct pg_error error = {0};
    if (!read_journal(&reading, data_dir, &error))
        return pg_cli_fail(cli, "%s", pg_history_advice(cli->pool, &error));
    read_slurm(&reading);
    if (!report->has_journal && !report->has_queue && !report->has_accounting) {
        pg_cli_fail(cli, "%s", pg_history_advice(cli->pool, &error));
        return pg_cli_fail(cli, "%s", report->notes.items[0]);
    }
    if (!report->has_journal)
        PG_PUSH(cli->pool, &report->notes,
                "These counts are from the jobs' tags. Rejections, messages and ends are in the "
                "journal, which root can read on the controller.");
    else if (report->totals.period_count && report->totals.first < reading.journal_begins)
        PG_PUSH(cli->pool, &report->notes,
                pg_format(cli->pool,
                          "The journal begins at %s. Older counts are from the jobs' tags.",
                          pg_history_time(cli->pool, reading.journal_begins)));
    pg_totals_sort(&report->totals);
    return true;
}
