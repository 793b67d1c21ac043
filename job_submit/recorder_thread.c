/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/recorder_thread.h"

#include <errno.h>
#include <string.h>

#include "job_submit/job_submit_lua/counts.h"
#include "job_submit/refusals.h"
#include "os/clock.h"
#include "os/file.h"
#include "os/throttle.h"
#include "store/data_dir.h"
#include "store/journal.h"
#include "store/user_journal.h"

#define TICK_MS 100
#define STANDBY_TICK_MS 10 /* so that the status is read as soon as control is taken */
#define LINES_AT_ONCE 256
#define LONGEST_WAIT_FOR_LEDGER_MS PG_SECOND
/* The status is saved at once after a decision, and otherwise this often. */
#define HEARTBEAT_MS (5 * PG_SECOND)

struct writer {
    struct pg_recorder_shared *shared;
    struct pg_pool scratch;
    struct pg_recorder_settings settings;
    time_t control_since;
    bool has_folder;
    uint64_t policy_failures; /* how many of the settings' total are in the counters */
    struct pg_counters counters;
    uint64_t dropped; /* how much of the shared's total is in the counters */
    const struct pg_backlog_item
        *unwritten; /* the first item that is neither written nor dropped */
    pg_deadline save_at;
    struct pg_throttle complaints;
};

static void complain(struct writer *writer, const struct pg_error *error)
{
    if (pg_throttle_allows(&writer->complaints, PG_MINUTE))
        writer->shared->log(PG_LOG_ERROR, error->message);
}

/* The copy in DataDir is the command's. It counts only where release 1.0.0 wrote no other. */
static bool load_status(struct pg_pool *pool, const struct writer *writer, struct pg_status *status)
{
    const char *folders[] = {writer->shared->state_dir, writer->settings.data_dir};
    for (size_t i = 0; i < PG_COUNT(folders); i++) {
        struct pg_error error;
        if (pg_status_load(pool, folders[i], status, &error))
            return true;
        if (error.number != ENOENT && writer->control_since)
            writer->shared->log(
                PG_LOG_ERROR,
                pg_format(pool, "%s; counters and back-off may start afresh", error.message));
    }
    return false;
}

/* Another controller may have had control since the last reading, so that one is discarded. */
static void restore(struct pg_pool *pool, void *context)
{
    struct writer *writer = context;
    struct pg_recorder_shared *shared = writer->shared;
    struct pg_status status = {.counters = &writer->counters};
    pg_pool_clear(&writer->counters.pool);
    writer->counters = (struct pg_counters){0};
    if (!load_status(pool, writer, &status))
        return;
    pthread_mutex_lock(&shared->lock);
    if (shared->restored)
        memset(&shared->backoff, 0, sizeof shared->backoff);
    pg_backoff_put_back(&shared->backoff, &status.table, time(NULL));
    pthread_mutex_unlock(&shared->lock);
}

static void add_line(struct writer *writer, struct pg_text *lines,
                     const struct pg_backlog_item *item)
{
    struct pg_journal_entry entry = item->entry;
    pg_refusals_keep(lines->pool, &entry);
    if (item->job)
        pg_job_encode(lines->pool, &entry.job, item->job);
    pg_journal_entry_format(lines, &entry);
    pg_counters_count(lines->pool, &writer->counters, &entry, 1);
    pg_user_journal_add(lines->pool, writer->settings.data_dir, writer->settings.journal_size,
                        &entry);
}

static void write_some(struct pg_pool *pool, void *context)
{
    struct writer *writer = context;
    struct pg_text lines = {.pool = pool};
    const struct pg_backlog_item *item = writer->unwritten;
    for (size_t count = 0; item && count < LINES_AT_ONCE; count++, item = item->next)
        add_line(writer, &lines, item);

    struct pg_error error;
    size_t lost;
    if (!pg_journal_append(pool, writer->settings.data_dir, writer->settings.journal_size,
                           pg_text_string(&lines), &lost, &error))
        complain(writer, &error);
    writer->shared->dropped += lost;
    writer->unwritten = item;
}

struct listing {
    struct pg_backoff *table;
    struct pg_status *status;
};

static void list_table(struct pg_pool *pool, void *context)
{
    const struct listing *listing = context;
    listing->status->table = pg_backoff_list(pool, listing->table, listing->status->saved_at);
}

static void save(struct pg_pool *pool, void *context)
{
    struct writer *writer = context;
    writer->save_at = pg_deadline_in(HEARTBEAT_MS);

    uint64_t dropped = writer->shared->dropped;
    pg_counters_add(&writer->counters, PG_COUNTER_DROPPED, dropped - writer->dropped);
    writer->dropped = dropped;
    pg_counters_add(&writer->counters, PG_COUNTER_POLICY_FAILURES,
                    writer->settings.policy_failures - writer->policy_failures);
    writer->policy_failures = writer->settings.policy_failures;
    pg_histogram_take(pool, &writer->counters, PG_LATENCY_OF_OTHERS,
                      &writer->shared->latency[false]);
    pg_histogram_take(pool, &writer->counters, PG_LATENCY_OF_PILOTS,
                      &writer->shared->latency[true]);
    pg_job_submit_lua_counts_take(pool, &writer->counters);

    struct pg_status status = {
        .saved_at = time(NULL), .health = writer->settings.health, .counters = &writer->counters};
    struct pg_error error;
    pthread_mutex_lock(&writer->shared->lock);
    bool is_listed =
        pg_pool_try(pool, list_table, &(struct listing){&writer->shared->backoff, &status});
    pthread_mutex_unlock(&writer->shared->lock);
    if (!is_listed)
        return;
    const char *state_dir = writer->shared->state_dir;
    if (!pg_file_make_folder(pool, state_dir, 0750, &error) ||
        !pg_status_save(pool, state_dir, &status, &error))
        complain(writer, &error);
    if (!pg_status_save(pool, writer->settings.data_dir, &status, &error))
        complain(writer, &error);
}

static void grant(struct pg_backoff *table, const struct pg_status_request *request)
{
    pg_backoff_clear(table, request->clear);
    if (request->action == PG_PAUSE)
        pg_pauses_add(&table->pauses, &request->pause, time(NULL));
    if (request->action == PG_RESUME)
        pg_pauses_remove(&table->pauses, &request->pause, time(NULL));
    table->version++;
}

static void take_requests(struct pg_pool *pool, void *context)
{
    struct writer *writer = context;
    pg_status_requests requests = pg_status_read_requests(pool, writer->settings.data_dir);
    if (!requests.count)
        return;
    pthread_mutex_lock(&writer->shared->lock);
    PG_EACH (request, requests)
        grant(&writer->shared->backoff, request);
    pthread_mutex_unlock(&writer->shared->lock);
    save(pool, writer);
    PG_EACH (request, requests)
        pg_status_remove_request(pool, writer->settings.data_dir, request);
}

static void make_folder(struct pg_pool *pool, void *context)
{
    struct writer *writer = context;
    struct pg_error error;
    if (!pg_data_dir_make(pool, writer->settings.data_dir, 0, &error))
        complain(writer, &error);
}

/* False if memory ran out. */
static bool attempt(struct writer *writer, void (*step)(struct pg_pool *pool, void *context))
{
    bool done = pg_pool_try(&writer->scratch, step, writer);
    pg_pool_clear(&writer->scratch);
    return done;
}

static void follow_control(struct writer *writer)
{
    struct pg_recorder_shared *shared = writer->shared;
    time_t since = shared->control_since();
    bool takes_control = since && since != writer->control_since;
    writer->control_since = since;
    if (takes_control || !shared->restored)
        attempt(writer, restore);
    shared->restored = true;
    shared->restored_for = since;
    if (takes_control) {
        writer->save_at = 0;
        writer->has_folder = false;
    }
}

static void adopt(struct writer *writer, const struct pg_recorder_settings *settings)
{
    bool moved = strcmp(settings->data_dir, writer->settings.data_dir) != 0;
    if (moved || settings->policy_failures != writer->settings.policy_failures ||
        !pg_health_equal(&settings->health, &writer->settings.health))
        writer->save_at = 0;
    writer->settings = *settings;
    writer->has_folder &= !moved;
}

static void write_backlog(struct writer *writer, struct pg_backlog *backlog)
{
    /* After a crash, a verdict that the ledger lacks is news again, and would be counted twice. */
    if (backlog->first)
        pg_ledger_keeper_await_saved(writer->shared->keeper,
                                     pg_deadline_in(LONGEST_WAIT_FOR_LEDGER_MS));
    writer->unwritten = backlog->first;
    while (writer->unwritten && attempt(writer, write_some))
        writer->save_at = 0;
    for (; writer->unwritten; writer->unwritten = writer->unwritten->next)
        writer->shared->dropped++;
    PG_EACH (counter, backlog->dropped.list)
        pg_counters_add(&writer->counters, counter->key, counter->value);
    pg_pool_clear(&backlog->dropped.pool);
    pg_pool_clear(&backlog->pool);
}

static void tick(struct writer *writer, bool last)
{
    struct pg_recorder_shared *shared = writer->shared;
    pthread_mutex_lock(&shared->lock);
    struct pg_recorder_settings settings = shared->settings;
    struct pg_backlog backlog = shared->backlog;
    shared->backlog = (struct pg_backlog){.pool.limit = backlog.pool.limit};
    pthread_mutex_unlock(&shared->lock);

    adopt(writer, &settings);
    follow_control(writer);
    /* A standby has a backlog only if it gave up control during the last tick. */
    if (!writer->control_since && !backlog.first)
        return;
    if (!writer->has_folder)
        attempt(writer, make_folder);
    writer->has_folder = true;
    write_backlog(writer, &backlog);
    attempt(writer, take_requests);
    if (last || !pg_deadline_left_ms(writer->save_at))
        attempt(writer, save);
}

void *pg_recorder_thread_run(void *shared)
{
    struct writer writer = {.shared = shared};
    for (bool last = false; !last;) {
        pg_deadline_pause(PG_NEVER, writer.control_since ? TICK_MS : STANDBY_TICK_MS);
        last = writer.shared->backlog_is_complete;
        if (writer.shared->configured)
            tick(&writer, last);
    }
    pg_pool_clear(&writer.counters.pool);
    return NULL;
}
