/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/recorder.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "core/delay.h"
#include "job_submit/recorder_thread.h"
#include "os/clock.h"
#include "os/random.h"
#include "os/thread.h"
#include "policy/supervisor.h"

#define BACKLOG_BYTES (16 * PG_MIB)
#define LONGEST_WAIT_MS (2 * PG_SECOND) /* with the disk, when starting and stopping */
#define LONGEST_LOAD_MS (3 * PG_SECOND) /* then reports are answered from memory alone */
#define ID_DIGITS 16

struct pg_recorder {
    struct pg_recorder_shared shared;
    pthread_t writer;
    _Atomic pg_deadline loaded_by; /* 0 unless a report has had to wait for the files */
    _Atomic uint64_t next_submission;
    uint64_t dropped_logged;
    pg_deadline log_drops_at;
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
    pg_avoid_client_init(&recorder->shared.avoid, setup->log, setup->slurm_conf);
    recorder->next_submission = pg_random();
    pthread_mutex_init(&recorder->shared.lock, NULL);
    recorder->shared.launches =
        pg_launch_log_create(recorder->shared.state_dir, setup->control_since, setup->log);
    if (recorder->shared.launches &&
        pg_thread_start(&recorder->writer, pg_recorder_thread_run, &recorder->shared))
        return recorder;
    if (recorder->shared.launches) {
        if (!pg_launch_log_stop(recorder->shared.launches))
            return NULL;
        pg_launch_log_destroy(recorder->shared.launches);
    }
    free(recorder);
    return NULL;
}

void pg_recorder_destroy(struct pg_recorder *recorder)
{
    if (!recorder)
        return;
    recorder->shared.stopping = true;
    bool stopped = pg_launch_log_stop(recorder->shared.launches);
    if (!pg_thread_join(recorder->writer, LONGEST_WAIT_MS) || !stopped) {
        recorder->shared.log(
            PG_LOG_ERROR,
            "DataDir or StateSaveLocation does not answer; the journal's end may be lost");
        return;
    }
    pg_launch_log_destroy(recorder->shared.launches);
    pg_pool_clear(&recorder->shared.backlog.pool);
    pthread_mutex_destroy(&recorder->shared.lock);
    free(recorder);
}

/* The writer cannot say this itself while the disk hangs. */
static void log_drops(struct pg_pool *pool, void *context)
{
    struct pg_recorder *recorder = context;
    uint64_t dropped = recorder->shared.dropped;
    if (dropped == recorder->dropped_logged || pg_deadline_left_ms(recorder->log_drops_at))
        return;
    recorder->shared.log(
        PG_LOG_ERROR, pg_format(pool, "the journal dropped %" PRIu64 " lines; is %s full or hung?",
                                dropped - recorder->dropped_logged,
                                pg_printable(pool, recorder->shared.settings.data_dir)));
    recorder->dropped_logged = dropped;
    recorder->log_drops_at = pg_deadline_in(PG_MINUTE);
}

void pg_recorder_configure(struct pg_recorder *recorder, const struct pg_config *config,
                           bool config_broken, const struct pg_policy_status *policy)
{
    struct pg_recorder_shared *shared = &recorder->shared;
    struct pg_recorder_settings settings = {.journal_size = config->journal_size,
                                            .health.config_broken = config_broken};
    if (policy) {
        settings.policy_failures = policy->failures;
        settings.health = (struct pg_health){config_broken, policy->error != NULL, policy->skipped,
                                             policy->hash, policy->loaded_at};
    }
    snprintf(settings.data_dir, sizeof settings.data_dir, "%s", config->data_dir);
    pthread_mutex_lock(&shared->lock);
    shared->settings = settings;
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
    const struct pg_record *record;
    const struct pg_job *job;
};

static void copy_to_backlog(struct pg_pool *pool, void *context)
{
    const struct posting *posting = context;
    struct pg_backlog *backlog = posting->backlog;
    struct pg_entry *entry = PG_NEW(pool, struct pg_entry);
    entry->record = pg_record_copy(pool, posting->record);
    entry->job = posting->job ? pg_record_copy_job(pool, posting->job) : NULL;
    *(backlog->last ? &backlog->last->next : &backlog->first) = entry;
    backlog->last = entry;
}

static void post(struct pg_recorder_shared *shared, const struct pg_record *record,
                 const struct pg_job *job)
{
    struct posting posting = {&shared->backlog, record, job};
    pthread_mutex_lock(&shared->lock);
    if (!pg_pool_try(&shared->backlog.pool, copy_to_backlog, &posting))
        shared->dropped++;
    pthread_mutex_unlock(&shared->lock);
}

static struct pg_record describe(enum pg_event event, const struct pg_request *request,
                                 const struct pg_decision *decision)
{
    struct pg_record record = {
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
        record.outcome = decision->rejected ? PG_OUTCOME_REFUSED : PG_OUTCOME_WOULD_REFUSE;
    record.reason = error ? error->reason->name : NULL;
    return record;
}

void pg_recorder_delay(struct pg_recorder *recorder, struct pg_pool *pool,
                       const struct pg_request *request, struct pg_decision *decision)
{
    if (!decision->profile || decision->rejected)
        return;
    struct pg_record record = describe(PG_EVENT_SUBMIT, request, decision);
    struct pg_wait wait;
    pthread_mutex_lock(&recorder->shared.lock);
    pg_backoff_wait(&recorder->shared.backoff, decision->profile, &record, &wait);
    pthread_mutex_unlock(&recorder->shared.lock);
    pg_delay_for_backoff(pool, request, &wait, decision);
    if (pg_delay_for_avoidance(pool, request, &wait, decision))
        pg_avoid_client_ask(&recorder->shared.avoid, record.user_id);
}

/* By hand, since printf would be a good part of the hook's time. */
static const char *new_submission_id(struct pg_recorder *recorder, struct pg_pool *pool)
{
    uint64_t number = recorder->next_submission++;
    char *id = pg_alloc(pool, ID_DIGITS + 1, 1);
    for (size_t i = ID_DIGITS; i-- > 0; number >>= 4)
        id[i] = "0123456789abcdef"[number & 15];
    return id;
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

const char *pg_recorder_submission(struct pg_recorder *recorder, struct pg_pool *pool,
                                   const struct pg_request *request,
                                   const struct pg_decision *decision)
{
    struct pg_record record = describe(PG_EVENT_SUBMIT, request, decision);
    record.delay_s = decision->backoff_s;
    record.edits = edited_keys(pool, record.observe ? decision->withheld : decision->edits);
    record.submission = new_submission_id(recorder, pool);
    post(&recorder->shared, &record, request->job);
    return record.submission;
}

void pg_recorder_update(struct pg_recorder *recorder, const struct pg_request *request,
                        const struct pg_decision *decision)
{
    struct pg_record record = describe(PG_EVENT_UPDATE, request, decision);
    post(&recorder->shared, &record, NULL);
}

static struct pg_record describe_report(const struct pg_node_report *report,
                                        const struct pg_profile *profile, time_t now)
{
    struct pg_record record = {
        .time = now,
        .event = PG_EVENT_LAUNCH,
        .reason = report->tag.reason,
        .submission = report->submission,
        .job_id = report->message.job_id,
        .array_task = report->array_task,
        .node = report->message.node,
        .profile = report->tag.profile,
        .user_id = report->user_id,
        .captures = report->tag.captures,
        .observe = report->tag.observe,
        .findings = report->findings,
    };
    const struct pg_finding *error = pg_findings_error(report->findings);
    bool refused = !report->message.starts;
    if (report->message.moment == PG_AT_STEP) {
        record.event = PG_EVENT_STEP;
        record.reason = error ? error->reason->name : record.reason;
        refused = !record.observe;
    }
    if (refused || record.reason)
        record.outcome = refused ? PG_OUTCOME_REFUSED : PG_OUTCOME_WOULD_REFUSE;
    if (pg_node_report_end_reason(report)) {
        record.event = PG_EVENT_END;
        record.outcome =
            report->message.moment == PG_AT_END ? PG_OUTCOME_ENDED_EARLY : PG_OUTCOME_FAILED;
        record.reason = pg_node_report_end_reason(report);
        record.exit_code = report->exit_code;
        record.run_time_s = report->run_time_s;
        record.exit_counts =
            report->exit_code && profile && profile->failed_exit == PG_FAILED_EXIT_BACKOFF;
    }
    return record;
}

/* A controller that has just taken control must first read what the last one saved. */
static bool is_loading(struct pg_recorder *recorder)
{
    time_t since = recorder->shared.control_since();
    if (since && pg_launch_log_loaded_for(recorder->shared.launches) == since &&
        recorder->shared.restored_for == since) {
        recorder->loaded_by = 0;
        return false;
    }
    if (!recorder->loaded_by)
        recorder->loaded_by = pg_deadline_in(LONGEST_LOAD_MS);
    return pg_deadline_left_ms(recorder->loaded_by);
}

struct pg_launch_heard pg_recorder_report(struct pg_recorder *recorder, struct pg_pool *pool,
                                          const struct pg_config *config,
                                          const struct pg_node_report *report, time_t now)
{
    if (!report->is_from_first_release && is_loading(recorder))
        return (struct pg_launch_heard){.reply.answer = PG_ANSWER_AGAIN};
    /* All that can run out of memory comes first: once heard, a report is never news again. */
    const struct pg_profile *profile = pg_config_profile(config, report->tag.profile);
    struct pg_record record = describe_report(report, profile, now);
    record.is_avoided =
        profile && profile->avoid_nodes && !record.observe && pg_record_is_failure(&record);
    struct pg_backoff_pilot pilot = {
        .captures = pg_record_captures(pool, &record),
        .submitted_at = report->submitted_by ? report->submitted_by : now,
        .submission = report->submission ? strtoull(report->submission, NULL, 16) : 0,
        .next_submission = recorder->next_submission};

    struct pg_launch_heard heard = pg_launch_log_hear(recorder->shared.launches, &report->message,
                                                      profile ? profile->mode : config->mode, now);
    if (!heard.is_news)
        return heard;
    pthread_mutex_lock(&recorder->shared.lock);
    if (!report->controller_silent || report->message.starts)
        record.failures = pg_backoff_learn(&recorder->shared.backoff, profile, &record, &pilot);
    pthread_mutex_unlock(&recorder->shared.lock);
    post(&recorder->shared, &record, NULL);
    return heard;
}

void pg_recorder_latency(struct pg_recorder *recorder, bool pilot, int64_t nanoseconds)
{
    _Atomic uint64_t *histogram = recorder->shared.latency[pilot];
    size_t bucket = 0;
    while (nanoseconds > pg_latency_bounds[bucket])
        bucket++;
    atomic_fetch_add_explicit(&histogram[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&histogram[PG_LATENCY_BUCKETS], (uint64_t)nanoseconds,
                              memory_order_relaxed);
}
