/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/history/job_history.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/history/history.h"
#include "cli/history/journal_read.h"
#include "cli/history/pilots.h"
#include "slurm/client/accounting.h"
#include "slurm/client/controller.h"
#include "store/user_journal.h"

/* A pilot can have any number of refused steps and updates. */
#define MOST_REPEATS 100
/* More than the submit hook ever takes, after which Slurm notes its own time of submission. */
#define LONGEST_SUBMISSION_S 300

struct search {
    struct pg_pool *pool;
    struct pg_job_history *history;
    const char *submission;
    bool tag_names_it; /* that submission is certain, and no guess from the entries */
    struct pg_journal_entry submitted; /* its profile is NULL until it is found */
};

/* Tasks share an entry until they start, as in "12_[3,5-20:3%2]". Slurm may cut it with "...". */
static bool may_hold(const char *label, const char *array_task)
{
    unsigned long task = strtoul(strchr(array_task, '_') + 1, NULL, 10);
    char *at = (char *)strchr(label, '['); /* for strtoul, which writes nothing there */
    while (at && (*at == '[' || *at == ',')) {
        unsigned long first = strtoul(at + 1, &at, 10);
        unsigned long last = *at == '-' ? strtoul(at + 1, &at, 10) : first;
        unsigned long step = *at == ':' ? strtoul(at + 1, &at, 10) : 1;
        if (*at == '.' || task <= last)
            return *at == '.' || (task >= first && step && (task - first) % step == 0);
    }
    return false;
}

static const struct pg_queued_job *pick(const struct pg_job_history *history, pg_queue jobs)
{
    const struct pg_queued_job *waiting = NULL;
    PG_EACH (job, jobs) {
        if (history->array_task ? pg_equal(job->label, history->array_task)
                                : job->id == history->id)
            return job;
        if (history->array_task ? may_hold(job->label, history->array_task)
                                : pg_ends_with(job->label, "]"))
            waiting = job;
    }
    return waiting;
}

static void ask_slurm(struct pg_pool *pool, struct pg_job_history *history)
{
    struct pg_error error = {0};
    pg_queue queued = {0};
    bool connected = pg_controller_connect(pool, &error);
    if (!connected || !pg_queue_load_job(pool, history->id, &queued, &error))
        PG_PUSH(pool, &history->troubles, error.message);
    history->job = pick(history, queued);
    if (history->job)
        PG_PUSH(pool, &history->sources, "queue");
    if (history->job || (!connected && error.number != ECONNREFUSED))
        return;

    pg_queue accounted = {0};
    const char *id = history->array_task ? history->array_task : pg_format(pool, "%u", history->id);
    if (!pg_accounting_load_job(pool, id, &accounted, &error))
        PG_PUSH(pool, &history->troubles, error.message);
    /* Accounting learns a job's AdminComment only at its end. */
    const struct pg_queued_job *job = pick(history, accounted);
    history->job = job && job->ended ? job : NULL;
    if (history->job)
        PG_PUSH(pool, &history->sources, "accounting");
}

static bool has_launch(const struct pg_job_history *history)
{
    PG_EACH (entry, history->entries)
        if (entry->event == PG_EVENT_LAUNCH)
            return true;
    return false;
}

/* Slurm reuses ids. Both times are the controller's, but a requeue moves that of the submission. */
static bool may_be_of_job(const struct pg_journal_entry *entry, const struct search *search)
{
    const struct pg_queued_job *job = search->history->job;
    if (search->tag_names_it && entry->submission)
        return pg_equal(entry->submission, search->submission);
    return !job ||
           (entry->user_id == job->user_id && (job->restarts || entry->time >= job->submitted));
}

/* Release 1.0.0 named no submission in an update, nor in any entry of a pilot without a script. */
static bool begins_later_job(const struct pg_journal_entry *entry, const struct search *search)
{
    const struct pg_job_history *history = search->history;
    if (search->tag_names_it || !history->entries.count)
        return false;
    if (entry->user_id != history->entries.items[0].user_id)
        return true;
    return (entry->submission || entry->event == PG_EVENT_LAUNCH) &&
           (search->submission || has_launch(history)) &&
           !pg_equal(entry->submission, search->submission);
}

static void forget(struct search *search)
{
    search->history->entries.count = 0;
    search->submission = NULL;
    search->submitted = (struct pg_journal_entry){0};
}

static void visit_job(const struct pg_journal_entry *entry, void *context)
{
    struct search *search = context;
    struct pg_job_history *history = search->history;
    bool has_id = history->array_task ? pg_equal(entry->array_task, history->array_task)
                                      : entry->job_id == history->id;
    if (!has_id || !may_be_of_job(entry, search))
        return;
    if (begins_later_job(entry, search))
        forget(search);
    if (entry->submission && !search->submission)
        search->submission = pg_copy(search->pool, entry->submission);
    bool repeats = entry->event == PG_EVENT_STEP || entry->event == PG_EVENT_UPDATE;
    if (!repeats || history->entries.count < MOST_REPEATS)
        PG_PUSH(search->pool, &history->entries, pg_journal_entry_copy(search->pool, entry));
}

/* For a pilot of release 1.0.0, whose submission only its launch's entry names. */
static bool resembles(const struct pg_journal_entry *entry, const struct pg_job_history *history)
{
    const struct pg_queued_job *job = history->job;
    bool delayed = entry->delay_s && !entry->observe;
    time_t until =
        history->wait.backoff_until ? (time_t)history->wait.backoff_until : job->eligible;
    return entry->user_id == job->user_id && entry->outcome != PG_OUTCOME_REFUSED &&
           entry->time <= job->submitted && (!delayed || entry->time + entry->delay_s == until) &&
           pg_equal(pg_pairs_get(entry->job, "name"), job->name);
}

static void visit_submission(const struct pg_journal_entry *entry, void *context)
{
    struct search *search = context;
    if (entry->event == PG_EVENT_SUBMIT &&
        (search->submission ? pg_equal(entry->submission, search->submission)
                            : resembles(entry, search->history)))
        search->submitted = pg_journal_entry_copy(search->pool, entry);
}

/*
 * For a job whose tag names no submission. The earlier job's verdict may have come late, and after
 * a requeue no time tells the two apart.
 */
static bool found_earlier_job(const struct search *search)
{
    const struct pg_queued_job *job = search->history->job;
    const struct pg_journal_entry *submitted = &search->submitted;
    if (!job || search->tag_names_it || !submitted->profile)
        return false;
    if (!job->restarts && submitted->time + LONGEST_SUBMISSION_S < job->submitted)
        return true;
    /* A pilot may be renamed, but is unlikely to lose its whole AdminComment as well. */
    return pg_empty(job->admin_comment) &&
           !pg_equal(pg_pairs_get(submitted->job, "name"), job->name);
}

/* Returns whether it could read the whole journal, which alone has the submissions. */
static bool read_journal(struct search *search, const char *data_dir, bool may_be_pilot)
{
    struct pg_pool *pool = search->pool;
    struct pg_job_history *history = search->history;
    struct pg_error error;
    struct pg_journal_query query = {
        .containing = pg_format(pool, "%u", history->id), .visit = visit_job, .context = search};
    bool is_whole = pg_journal_read(pool, data_dir, &query, &error);
    if (!is_whole) {
        PG_PUSH(pool, &history->troubles, pg_history_advice(pool, &error));
        data_dir = pg_user_journal_folder(pool, data_dir, getuid());
        if (error.number != EACCES || !pg_journal_read(pool, data_dir, &query, &error))
            return false;
    }

    query.visit = visit_submission;
    query.containing = search->submission;
    if (!search->submission && may_be_pilot)
        query.since = history->job->submitted - 1;
    if (search->submission || may_be_pilot)
        pg_journal_read(pool, data_dir, &query, &error);
    if (found_earlier_job(search))
        forget(search);
    if (history->entries.count || search->submitted.profile)
        PG_PUSH(pool, &history->sources, "journal");
    return is_whole;
}

static void put_first(struct pg_pool *pool, struct pg_job_history *history,
                      struct pg_journal_entry first)
{
    pg_journal_entries entries = {0};
    PG_PUSH(pool, &entries, first);
    PG_EACH (entry, history->entries)
        PG_PUSH(pool, &entries, *entry);
    history->entries = entries;
}

/* Of a pilot whose tag was overwritten before any line of the journal named its id. */
static void guess(struct pg_pool *pool, struct pg_config *config, struct pg_job_history *history,
                  bool has_journal)
{
    const struct pg_pilot *pilot = pg_pilots_guess(pool, config, history->job);
    if (pilot && pilot->tag.profile)
        put_first(pool, history, pg_tag_entry_of_submission(history->job, &pilot->tag));
    else
        history->is_in_doubt = pilot && !has_journal;
}

/* A launch that only the tag tells of comes before the journal's line about the pilot's end. */
static void add_launch_of_tag(struct pg_pool *pool, struct pg_job_history *history,
                              const struct pg_tag *tag)
{
    pg_journal_entries *entries = &history->entries;
    struct pg_journal_entry last = entries->items[entries->count - 1];
    entries->count -= last.event == PG_EVENT_LEFT;
    pg_tag_entries_of_launch(pool, history->job, tag, entries);
    if (last.event == PG_EVENT_LEFT)
        PG_PUSH(pool, entries, last);
}

void pg_job_history_gather(struct pg_pool *pool, struct pg_config *config,
                           struct pg_job_history *history)
{
    ask_slurm(pool, history);
    struct pg_tag tag;
    bool tagged = history->job && pg_tag_read(pool, history->job->admin_comment, &tag);
    struct search search = {.pool = pool, .history = history};
    if (tagged) {
        history->wait = tag.wait;
        search.submission = tag.submission;
        search.tag_names_it = tag.submission;
    }
    bool has_comment = history->job && !pg_empty(history->job->admin_comment);
    bool has_journal = read_journal(&search, config->data_dir, has_comment);

    if (search.submitted.profile)
        put_first(pool, history, search.submitted);
    else if (tagged)
        put_first(pool, history, pg_tag_entry_of_submission(history->job, &tag));
    else if (has_comment && !history->entries.count)
        guess(pool, config, history, has_journal);
    if (has_comment && !tagged && history->entries.count)
        history->overwritten_with = history->job->admin_comment;
    history->from_tag = tagged && tag.launch != PG_LAUNCH_NONE && !has_launch(history);
    if (history->from_tag)
        add_launch_of_tag(pool, history, &tag);
    if (tagged && history->entries.items[history->entries.count - 1].event != PG_EVENT_LEFT)
        pg_tag_entries_of_idleness(pool, history->job, &tag, &history->entries);
}
