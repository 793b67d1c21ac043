/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/queue_client.h"

#include <poll.h>
#include <stdlib.h>

#include "base/path.h"
#include "core/departure.h"
#include "core/queue_protocol.h"
#include "core/tag.h"
#include "job_submit/live_config.h"
#include "os/file.h"
#include "os/worker.h"

#define TICK_MS 20
/* Time alone changes the table too, as when a start has lasted long enough. */
#define SETTLE_EVERY_MS PG_SECOND
#define MESSAGE_TIMEOUT_MS (5 * PG_SECOND)
#define RESTART_PAUSE_MS (2 * PG_SECOND)

struct client {
    struct pg_recorder_shared *shared;
    const struct pg_config *config; /* during one step; or NULL */
    struct pg_worker worker;
    time_t control_since;
    bool is_needed;
    pg_deadline start_at, settle_at;
    uint64_t told; /* the version that the worker has */
    bool is_listening;
    pg_deadline answer_by;
    struct pg_throttle complaints;

    /* What is taken under the lock. */
    struct pg_backoff_lists table;
    pg_pairs message;
};

void pg_queue_client_watch(struct pg_recorder_shared *shared, uint32_t user_id)
{
    PG_EACH (user, shared->watched)
        if (*user == user_id)
            return;
    if (shared->watched.count < PG_COUNT(shared->watched.items))
        shared->watched.items[shared->watched.count++] = user_id;
}

static void complain(struct pg_pool *pool, struct client *client, const char *text)
{
    if (pg_throttle_allows(&client->complaints, PG_MINUTE))
        client->shared->log(PG_LOG_ERROR,
                            pg_concat(pool, PG_QUEUE_PROGRAM ": ", pg_printable(pool, text)));
}

static void take_table(struct pg_pool *pool, void *context)
{
    struct client *client = context;
    struct pg_recorder_shared *shared = client->shared;
    PG_EACH (user, shared->watched)
        pg_pairs_add_number(pool, &client->message, PG_QUEUE_SAY_USER, *user);
    pg_pairs_add_number(pool, &client->message, PG_QUEUE_SAY_NEXT_SUBMISSION,
                        (long long)shared->next_submission);
    client->table = pg_backoff_list(pool, &shared->backoff, time(NULL));
    shared->watched.count = 0;
}

static bool answer(struct pg_pool *pool, struct client *client, struct pg_error *error)
{
    struct pg_recorder_shared *shared = client->shared;
    if (!client->is_listening)
        return true;
    client->message = (pg_pairs){0};
    pthread_mutex_lock(&shared->lock);
    bool has_users = shared->watched.count;
    bool is_taken = (has_users || shared->backoff.version != client->told ||
                     !pg_deadline_left_ms(client->settle_at)) &&
                    pg_pool_try(pool, take_table, client);
    pthread_mutex_unlock(&shared->lock);
    if (is_taken)
        client->settle_at = pg_deadline_in(SETTLE_EVERY_MS);
    if (is_taken && (has_users || client->table.version != client->told)) {
        client->told = client->table.version;
        pg_backoff_encode(pool, &client->message, &client->table);
    } else if (pg_deadline_left_ms(client->answer_by)) {
        return true;
    } else {
        client->message.count = 0;
    }
    client->is_listening = false;
    return pg_channel_send(pool, client->worker.channel, client->message,
                           pg_deadline_in(MESSAGE_TIMEOUT_MS), error);
}

static void take_departure(struct pg_pool *pool, const struct client *client, pg_pairs message)
{
    struct pg_departure departure = {0};
    struct pg_journal_entry entry;
    pg_members_decode(message, pg_departure_members, &departure);
    if (!pg_departure_describe(pool, &departure, time(NULL), &entry))
        return;
    struct pg_backoff_pilot pilot = pg_recorder_pilot_of(pool, client->shared, &entry);
    pilot.submitted_at = departure.submitted_at;
    pilot.started_at = departure.started_at;
    pilot.ended_at = departure.ended_at;
    pg_recorder_learn(client->shared,
                      client->config ? pg_config_profile(client->config, entry.profile) : NULL,
                      &entry, &pilot);
}

/* A source that has never had a limit is named only while it has pilots. */
static void take_counts(struct pg_pilot_counts *counts, pg_pairs message)
{
    uint32_t user_id = (uint32_t)pg_pairs_get_number(message, PG_QUEUE_SAY_COUNTS, 0);
    uint64_t source;
    for (size_t i = 0; i < PG_COUNTED_SOURCES; i++)
        if (counts->items[i].user_id == user_id && !counts->items[i].submitted)
            counts->items[i].offset = 0;
    PG_EACH (pair, message)
        if (pg_parse_number(pair->key, INT64_MAX, &source) && pair->value)
            pg_pilot_counts_of(counts, source, user_id)->offset = strtoll(pair->value, NULL, 10);
}

static void take(struct pg_pool *pool, struct client *client, pg_pairs message)
{
    struct pg_backoff *table = &client->shared->backoff;
    uint64_t stuck = (uint64_t)pg_pairs_get_number(message, PG_QUEUE_SAY_STUCK, 0);
    client->is_listening = pg_pairs_get(message, PG_QUEUE_SAY_STEERED);
    client->answer_by = pg_deadline_in(pg_pairs_get_number(message, PG_QUEUE_SAY_PATIENCE, 0));
    if (pg_pairs_get(message, PG_QUEUE_SAY_ERROR))
        complain(pool, client, pg_pairs_get(message, PG_QUEUE_SAY_ERROR));
    if (pg_pairs_get(message, PG_QUEUE_SAY_LEFT))
        take_departure(pool, client, message);
    pthread_mutex_lock(&client->shared->lock);
    table->steered =
        (uint64_t)pg_pairs_get_number(message, PG_QUEUE_SAY_STEERED, (long long)table->steered);
    if (stuck && client->config)
        pg_backoff_learn_stuck(table, client->config, stuck);
    if (pg_pairs_get(message, PG_QUEUE_SAY_COUNTS))
        take_counts(&table->counts, message);
    pthread_mutex_unlock(&client->shared->lock);
}

static bool hear(struct pg_pool *pool, struct client *client, struct pg_error *error)
{
    pg_pairs message;
    if (!pg_deadline_poll(0, client->worker.channel, POLLIN))
        return true;
    if (!pg_channel_receive(pool, client->worker.channel, &message,
                            pg_deadline_in(MESSAGE_TIMEOUT_MS), error))
        return false;
    take(pool, client, message);
    return true;
}

static bool start(struct pg_pool *pool, struct client *client, const char *folder,
                  struct pg_error *error)
{
    pg_pairs opening = {0};
    pg_pairs_add(pool, &opening, PG_QUEUE_SAY_SLURM_CONF, client->shared->slurm_conf);
    pg_pairs_add(pool, &opening, PG_QUEUE_SAY_FOLDER, folder);
    client->start_at = pg_deadline_in(RESTART_PAUSE_MS);
    client->told = UINT64_MAX;
    client->is_listening = false;
    return pg_worker_spawn(pool, &client->worker, PG_QUEUE_PROGRAM, error) &&
           pg_channel_send(pool, client->worker.channel, opening,
                           pg_deadline_in(MESSAGE_TIMEOUT_MS), error);
}

static void step(struct pg_pool *pool, void *context)
{
    struct client *client = context;
    struct pg_recorder_shared *shared = client->shared;
    const char *folder = pg_path_join(pool, shared->state_dir, PG_QUEUE_FOLDER);
    /* With an empty table, the worker would let go of all that waits. */
    time_t since = shared->restored_for;
    if (since != client->control_since) {
        pg_worker_stop_patiently(&client->worker);
        client->is_needed = since && pg_file_list_folder(pool, folder, "").count;
        client->control_since = since;
        client->start_at = 0;
    }
    pthread_mutex_lock(&shared->lock);
    client->is_needed |= since && shared->watched.count;
    /* No refused launch waits for a worker that is not there. */
    if (!client->worker.running && pg_deadline_left_ms(client->start_at))
        shared->backoff.steered = shared->backoff.version;
    pthread_mutex_unlock(&shared->lock);
    if (!client->is_needed || (!client->worker.running && pg_deadline_left_ms(client->start_at)))
        return;

    struct pg_error error;
    if ((client->worker.running || start(pool, client, folder, &error)) &&
        hear(pool, client, &error) && answer(pool, client, &error))
        return;
    complain(pool, client,
             pg_concat(pool, "it failed, and will be started again: ", error.message));
    pg_worker_stop_patiently(&client->worker);
}

void *pg_queue_client_run(void *shared)
{
    struct client client = {.shared = shared};
    while (!client.shared->stopping) {
        pg_deadline_poll(pg_deadline_in(TICK_MS),
                         client.worker.running ? client.worker.channel : -1, POLLIN);
        struct pg_pool scratch = {0};
        struct pg_live_config *live = pg_live_config_acquire();
        client.config = live ? live->config : NULL;
        /* A message that was cut short leaves the channel useless. */
        if (!pg_pool_try(&scratch, step, &client))
            pg_worker_stop_patiently(&client.worker);
        if (live)
            pg_live_config_release(live);
        pg_pool_clear(&scratch);
    }
    pg_worker_stop_patiently(&client.worker);
    return NULL;
}
