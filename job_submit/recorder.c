/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/recorder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/delay.h"
#include "core/profile.h"
#include "core/verdict.h"
#include "job_submit/queue_client.h"
#include "job_submit/recorder_thread.h"
#include "os/clock.h"
#include "os/random.h"
#include "os/thread.h"
#include "os/throttle.h"

#define BACKLOG_BYTES (32 * PG_MIB)
#define LONGEST_WAIT_MS (2 * PG_SECOND)  /* with the disk, when starting and stopping */
#define LONGEST_STALL_MS (3 * PG_SECOND) /* of a load; then reports are answered from memory */

struct pg_recorder {
    struct pg_recorder_shared shared;
    pthread_t writer, queue_client;
    bool has_queue_client;
    const void *config; /* the last, to tell an edit by */
    time_t config_loaded_at, configured_for;
    _Atomic pg_deadline loaded_by; /* 0 unless a report has had to wait for the files */
    _Atomic size_t lines_read;     /* of the ledger, when that was last put off */
    uint64_t dropped_logged;
    struct pg_throttle drops;
};

struct pg_recorder *pg_recorder_create(const struct pg_recorder_setup *setup)
{
    struct pg_recorder *recorder = calloc(1, sizeof *recorder);
    if (!recorder)
        return NULL;
    recorder->shared.log = setup->log;
    recorder->shared.control_since = setup->control_since;
    snprintf(recorder->shared.state_dir, sizeof recorder->shared.state_dir, "%s", setup->state_dir);
    recorder->shared.backlog.pool.limit = BACKLOG_BYTES;
    snprintf(recorder->shared.slurm_conf, sizeof recorder->shared.slurm_conf, "%s",
             setup->slurm_conf);
    recorder->shared.next_submission = pg_random();
    pthread_mutex_init(&recorder->shared.lock, NULL);
    recorder->shared.keeper =
        pg_ledger_keeper_create(recorder->shared.state_dir, setup->control_since, setup->log);
    if (recorder->shared.keeper &&
        pg_thread_start(&recorder->writer, pg_recorder_thread_run, &recorder->shared)) {
        recorder->has_queue_client =
            pg_thread_start(&recorder->queue_client, pg_queue_client_run, &recorder->shared);
        return recorder;
    }
    if (recorder->shared.keeper) {
        if (!pg_ledger_keeper_stop(recorder->shared.keeper))
            return NULL;
        pg_ledger_keeper_destroy(recorder->shared.keeper);
    }
    free(recorder);
    return NULL;
}

bool pg_recorder_finish(struct pg_recorder *recorder)
{
    pg_deadline deadline = pg_deadline_in(LONGEST_WAIT_MS);
    recorder->shared.stopping = true;
    bool ended =
        !recorder->has_queue_client || pg_thread_join(recorder->queue_client, LONGEST_WAIT_MS);
    recorder->shared.backlog_is_complete = true;
    return pg_thread_join(recorder->writer, pg_deadline_left_ms(deadline)) && ended;
}

void pg_recorder_destroy(struct pg_recorder *recorder)
{
    if (!recorder)
        return;
    bool stopped = pg_ledger_keeper_stop(recorder->shared.keeper);
    if (!pg_recorder_finish(recorder) || !stopped) {
        recorder->shared.log(
            PG_LOG_ERROR,
            "DataDir or StateSaveLocation does not answer; the journal's end may be lost");
        return;
    }
    pg_ledger_keeper_destroy(recorder->shared.keeper);
    pg_pool_clear(&recorder->shared.backlog.pool);
    pg_pool_clear(&recorder->shared.backlog.dropped.pool);
    pthread_mutex_destroy(&recorder->shared.lock);
    free(recorder);
}

/* The writer cannot say this itself while the disk hangs. */
static void log_drops(struct pg_pool *pool, void *context)
{
    struct pg_recorder *recorder = context;
    uint64_t dropped = recorder->shared.dropped;
    if (dropped == recorder->dropped_logged || !pg_throttle_allows(&recorder->drops, PG_MINUTE))
        return;
    recorder->shared.log(
        PG_LOG_ERROR, pg_format(pool, "the journal dropped %" PRIu64 " lines; is %s full or hung?",
                                dropped - recorder->dropped_logged,
                                pg_printable(pool, recorder->shared.settings.data_dir)));
    recorder->dropped_logged = dropped;
}

void pg_recorder_configure(struct pg_recorder *recorder, const struct pg_config *config,
                           const struct pg_health *health, uint64_t policy_failures)
{
    struct pg_recorder_shared *shared = &recorder->shared;
    struct pg_recorder_settings settings = {.journal_size = config->journal_size,
                                            .health = *health,
                                            .policy_failures = policy_failures};
    snprintf(settings.data_dir, sizeof settings.data_dir, "%s", config->data_dir);
    pthread_mutex_lock(&shared->lock);
    shared->settings = settings;
    /* A table that was read just now may be from before an edit. */
    if (config != recorder->config || config->loaded_at != recorder->config_loaded_at ||
        shared->restored_for != recorder->configured_for)
        pg_backoff_configure(&shared->backoff, config);
    recorder->config = config;
    recorder->config_loaded_at = config->loaded_at;
    recorder->configured_for = shared->restored_for;
    pthread_mutex_unlock(&shared->lock);

    if (!atomic_exchange(&shared->configured, true)) {
        pg_deadline deadline = pg_deadline_in(LONGEST_WAIT_MS);
        while (!shared->restored && pg_deadline_pause(deadline, 1))
            continue;
    }
    struct pg_pool scratch = {0};
    pg_pool_try(&scratch, log_drops, recorder);
    pg_pool_clear(&scratch);
}

struct pg_health pg_recorder_health(struct pg_recorder *recorder)
{
    pthread_mutex_lock(&recorder->shared.lock);
    struct pg_health health = recorder->shared.settings.health;
    pthread_mutex_unlock(&recorder->shared.lock);
    return health;
}

struct posting {
    struct pg_backlog *backlog;
    const struct pg_journal_entry *entry;
    const struct pg_job *job;
};

static void copy_to_backlog(struct pg_pool *pool, void *context)
{
    const struct posting *posting = context;
    struct pg_backlog *backlog = posting->backlog;
    struct pg_backlog_item *item = PG_NEW(pool, struct pg_backlog_item);
    item->entry = pg_journal_entry_copy(pool, posting->entry);
    item->job = posting->job ? pg_journal_entry_copy_job(pool, posting->job) : NULL;
    *(backlog->last ? &backlog->last->next : &backlog->first) = item;
    backlog->last = item;
}

static void count_dropped(struct pg_pool *pool, void *context)
{
    const struct posting *posting = context;
    pg_counters_count(pool, &posting->backlog->dropped, posting->entry, 1);
}

static void post(struct pg_recorder_shared *shared, const struct pg_journal_entry *entry,
                 const struct pg_job *job)
{
    struct pg_backlog *backlog = &shared->backlog;
    struct posting posting = {backlog, entry, job};
    uint32_t *taken = &backlog->bytes_of_user[entry->user_id % PG_BACKLOG_USERS];
    pthread_mutex_lock(&shared->lock);
    size_t before = backlog->pool.size;
    if (*taken >= BACKLOG_BYTES / 2 || !pg_pool_try(&backlog->pool, copy_to_backlog, &posting)) {
        struct pg_pool scratch = {0};
        pg_pool_try(&scratch, count_dropped, &posting);
        pg_pool_clear(&scratch);
        shared->dropped++;
    }
    *taken += (uint32_t)(backlog->pool.size - before);
    pthread_mutex_unlock(&shared->lock);
}

static struct pg_journal_entry describe(enum pg_event event, const struct pg_request *request,
                                        const struct pg_decision *decision)
{
    struct pg_journal_entry entry = {
        .time = request->now,
        .event = event,
        .job_id = request->job->job_id,
        .profile = decision->tag.profile ? decision->tag.profile : "",
        .user_id = (uint32_t)request->job->user_id,
        .captures = decision->tag.captures,
        .observe = decision->tag.observe,
        .findings = decision->findings,
    };
    const struct pg_finding *error = pg_findings_error(decision->findings);
    if (decision->rejected || error)
        entry.outcome = decision->rejected ? PG_OUTCOME_REFUSED : PG_OUTCOME_WOULD_REFUSE;
    entry.reason = error ? error->reason->name : NULL;
    return entry;
}

/* Under the lock. Returns how many the source has, if these are too many; else -1. */
static int64_t count_pilots(struct pg_backoff *table, const struct pg_decision *decision,
                            const struct pg_journal_entry *entry, int64_t tasks, bool refuses)
{
    if (!decision->profile->max_pilots || !tasks)
        return -1;
    struct pg_pilot_count *count =
        pg_pilot_counts_of(&table->counts, pg_backoff_id(entry), entry->user_id);
    int64_t queued = count->submitted + count->offset;
    bool is_full = queued + tasks > (int64_t)decision->profile->max_pilots;
    count->submitted += is_full && refuses ? 0 : tasks;
    return is_full ? queued : -1;
}

void pg_recorder_steer(struct pg_recorder *recorder, struct pg_pool *pool,
                       const struct pg_request *request, bool can_wait,
                       struct pg_decision *decision)
{
    if (!decision->profile || decision->rejected)
        return;
    struct pg_recorder_shared *shared = &recorder->shared;
    struct pg_backoff *table = &shared->backoff;
    struct pg_journal_entry entry = describe(PG_EVENT_SUBMIT, request, decision);
    const char *captures = pg_pause_captures(pool, entry.captures);
    int64_t tasks = request->tag ? 0 : pg_pilot_count_of_array(request->job->array_inx);
    bool refuses = !entry.observe && !pg_verdict_only_warns(request->config, decision->profile,
                                                            &pg_reasons[PG_TOO_MANY_PILOTS]);
    struct pg_wait wait;
    struct pg_pause pause;
    pthread_mutex_lock(&shared->lock);
    pg_backoff_wait(table, decision->profile, &entry, &wait);
    const struct pg_pause *found =
        pg_pauses_find(table->pauses.items, table->pauses.count, entry.profile, entry.user_id,
                       captures, entry.time);
    if (found)
        pause = *found;
    int64_t queued = count_pilots(table, decision, &entry, tasks, refuses);
    pg_queue_client_watch(shared, entry.user_id);
    pthread_mutex_unlock(&shared->lock);

    if (queued >= 0)
        pg_add_finding(pool, &decision->findings, PG_TOO_MANY_PILOTS,
                       "this source has %" PRId64 " pilots in the queue, and %" PRId64
                       " more would pass MaxPilots=%" PRIu64 " of profile \"%s\"",
                       queued, tasks, decision->profile->max_pilots, entry.profile);
    if (found && !can_wait)
        pg_add_finding(pool, &decision->findings, PG_SOURCE_PAUSED, "this pilot's source is %s",
                       pg_delay_describe_pause(pool, &pause, entry.time));
    pg_verdict_soften(request->config, decision->profile, &decision->findings);
    decision->rejected = pg_verdict_refusal(&decision->tag, decision->findings);
    if (decision->rejected || !can_wait)
        return;
    if (found && !entry.observe) {
        pg_delay_for_pause(pool, request, &pause, decision);
        return;
    }
    pg_delay_for_backoff(pool, request, &wait, decision);
    if (wait.avoids_nodes)
        pg_delay_for_avoidance(pool, request, decision);
}

uint64_t pg_recorder_next_submission(struct pg_recorder *recorder)
{
    return recorder->shared.next_submission++;
}

/* Only a policy does, and `why` must not take that for our own edit. */
static bool turns_requeue_on(const struct pg_pair *edit)
{
    return pg_equal(edit->key, "requeue") && pg_equal(edit->value, "1");
}

/* Leaves out the edits that every pilot gets. */
static pg_strings edited_keys(struct pg_pool *pool, pg_pairs edits)
{
    pg_strings keys = {0};
    PG_EACH (edit, edits)
        if (!pg_equal(edit->key, "admin_comment") &&
            !pg_after(edit->key, PG_EDIT_ENV "SLURM_PILOTGUARD_") &&
            !pg_equal(edit->key, PG_EDIT_ENV PG_ENV_PROFILE))
            PG_PUSH(pool, &keys, turns_requeue_on(edit) ? "requeue=1" : edit->key);
    return keys;
}

void pg_recorder_submission(struct pg_recorder *recorder, struct pg_pool *pool,
                            const struct pg_request *request, const struct pg_decision *decision)
{
    struct pg_journal_entry entry = describe(PG_EVENT_SUBMIT, request, decision);
    entry.delay_s = decision->backoff_s;
    entry.edits = edited_keys(pool, entry.observe ? decision->withheld : decision->edits);
    entry.submission = decision->submission;
    post(&recorder->shared, &entry, request->job);
}

void pg_recorder_update(struct pg_recorder *recorder, const struct pg_request *request,
                        const struct pg_decision *decision)
{
    struct pg_journal_entry entry = describe(PG_EVENT_UPDATE, request, decision);
    entry.submission = request->tag->submission;
    post(&recorder->shared, &entry, NULL);
}

static struct pg_journal_entry describe_report(const struct pg_report *report,
                                               const struct pg_profile *profile, time_t now)
{
    struct pg_journal_entry entry = {
        .time = now,
        .event = PG_EVENT_LAUNCH,
        .reason = report->tag.reason,
        .submission = report->submission,
        .job_id = report->message.job_id,
        .array_task = report->array_task,
        .node = report->message.node,
        .profile = report->tag.profile,
        .user_id = report->message.user_id,
        .captures = report->tag.captures,
        .observe = report->tag.observe,
        .findings = report->findings,
    };
    const struct pg_finding *error = pg_findings_error(report->findings);
    bool refused = !report->message.starts;
    if (report->message.moment == PG_AT_STEP) {
        entry.event = PG_EVENT_STEP;
        entry.reason = error ? error->reason->name : entry.reason;
        refused = !entry.observe;
    }
    if (refused || entry.reason)
        entry.outcome = refused ? PG_OUTCOME_REFUSED : PG_OUTCOME_WOULD_REFUSE;
    if (pg_report_end_reason(report)) {
        entry.event = PG_EVENT_END;
        entry.outcome =
            report->message.moment == PG_AT_END ? PG_OUTCOME_ENDED_EARLY : PG_OUTCOME_FAILED;
        entry.reason = pg_report_end_reason(report);
        entry.exit_code = report->exit_code;
        entry.run_time_s = report->run_time_s;
        entry.exit_counts =
            report->exit_code && profile && pg_profile_counts_failure(profile, report->run_time_s);
    }
    return entry;
}

struct pg_backoff_pilot pg_recorder_pilot_of(struct pg_pool *pool,
                                             const struct pg_recorder_shared *shared,
                                             const struct pg_journal_entry *entry)
{
    return (struct pg_backoff_pilot){
        .captures = pg_journal_entry_captures(pool, entry),
        .submission = entry->submission ? strtoull(entry->submission, NULL, 16) : 0,
        .next_submission = shared->next_submission,
        .pause_captures = pg_pause_captures(pool, entry->captures)};
}

void pg_recorder_learn(struct pg_recorder_shared *shared, const struct pg_profile *profile,
                       struct pg_journal_entry *entry, const struct pg_backoff_pilot *pilot)
{
    pthread_mutex_lock(&shared->lock);
    pg_backoff_learn(&shared->backoff, profile, entry, pilot);
    if (entry->event != PG_EVENT_LEFT)
        pg_queue_client_watch(shared, entry->user_id);
    pthread_mutex_unlock(&shared->lock);
    post(shared, entry, NULL);
}

/* A controller that has just taken control must first read what the last one saved. */
static bool is_loading(struct pg_recorder *recorder)
{
    time_t since = recorder->shared.control_since();
    if (since && pg_ledger_keeper_loaded_for(recorder->shared.keeper) == since &&
        recorder->shared.restored_for == since) {
        recorder->loaded_by = 0;
        return false;
    }
    size_t lines = pg_ledger_keeper_lines_read(recorder->shared.keeper);
    if (atomic_exchange(&recorder->lines_read, lines) != lines || !recorder->loaded_by)
        recorder->loaded_by = pg_deadline_in(LONGEST_STALL_MS);
    return pg_deadline_left_ms(recorder->loaded_by);
}

struct pg_launch_heard pg_recorder_report(struct pg_recorder *recorder, struct pg_pool *pool,
                                          const struct pg_config *config,
                                          const struct pg_report *report, time_t now)
{
    if (is_loading(recorder))
        return (struct pg_launch_heard){.reply.answer = PG_ANSWER_AGAIN};
    /* All that can run out of memory comes first: once heard, a report is never news again. */
    const struct pg_profile *profile = pg_config_profile(config, report->tag.profile);
    if (report->message.moment == PG_AT_IDLE)
        return pg_report_hear_idleness(report, profile);
    struct pg_journal_entry entry = describe_report(report, profile, now);
    entry.blames_node = pg_journal_entry_blames_node(&entry, profile && profile->match_user.count);
    struct pg_backoff_pilot pilot = pg_recorder_pilot_of(pool, &recorder->shared, &entry);
    pilot.submitted_at = report->submitted_by ? report->submitted_by : now;
    pilot.node_drains = report->node_drains;

    struct pg_launch_heard heard = pg_ledger_keeper_hear(
        recorder->shared.keeper, &report->message, profile ? profile->mode : config->mode, now);
    if (heard.is_news)
        pg_recorder_learn(&recorder->shared,
                          !report->controller_silent || report->message.starts ? profile : NULL,
                          &entry, &pilot);
    if (report->lingers) {
        pthread_mutex_lock(&recorder->shared.lock);
        if (pg_backoff_is_unsafe(&recorder->shared.backoff, pg_backoff_id(&entry)))
            heard.reply.answer = PG_ANSWER_AGAIN;
        pthread_mutex_unlock(&recorder->shared.lock);
    }
    return heard;
}

void pg_recorder_latency(struct pg_recorder *recorder, bool pilot, int64_t nanoseconds)
{
    pg_histogram_add(&recorder->shared.latency[pilot], nanoseconds);
}
