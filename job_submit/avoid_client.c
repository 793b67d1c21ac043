/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "job_submit/avoid_client.h"

#include <poll.h>
#include <stdio.h>

#include "base/path.h"
#include "base/text.h"
#include "core/avoid_protocol.h"
#include "os/file.h"

#define MESSAGE_TIMEOUT_MS 100
#define RESTART_PAUSE_MS (10 * PG_SECOND)

void pg_avoid_client_init(struct pg_avoid_client *client, pg_log_fn *log, const char *slurm_conf)
{
    client->log = log;
    snprintf(client->slurm_conf, sizeof client->slurm_conf, "%s", slurm_conf);
}

void pg_avoid_client_ask(struct pg_avoid_client *client, uint32_t user_id)
{
    uint64_t entry = (uint64_t)user_id + 1;
    for (size_t i = 0; i < PG_COUNT(client->asked); i++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&client->asked[i], &found, entry) || found == entry)
            return;
    }
}

static pg_pairs take_users(struct pg_pool *pool, struct pg_avoid_client *client)
{
    pg_pairs users = {0};
    for (size_t i = 0; i < PG_COUNT(client->asked); i++) {
        uint64_t entry = atomic_exchange(&client->asked[i], 0);
        if (entry)
            pg_pairs_add_number(pool, &users, PG_AVOID_SAY_USER, (long long)entry - 1);
    }
    return users;
}

static bool say(struct pg_pool *pool, const struct pg_avoid_client *client, pg_pairs message,
                struct pg_error *error)
{
    return pg_channel_send(pool, client->worker.channel, message,
                           pg_deadline_in(MESSAGE_TIMEOUT_MS), error);
}

static bool start(struct pg_pool *pool, struct pg_avoid_client *client, const char *folder,
                  struct pg_error *error)
{
    pg_pairs opening = {0};
    pg_pairs_add(pool, &opening, PG_AVOID_SAY_SLURM_CONF, client->slurm_conf);
    pg_pairs_add(pool, &opening, PG_AVOID_SAY_FOLDER, folder);
    client->start_at = pg_deadline_in(RESTART_PAUSE_MS);
    return pg_worker_spawn(pool, &client->worker, PG_AVOID_PROGRAM, error) &&
           say(pool, client, opening, error);
}

/* Also finds that the worker has gone. */
static bool log_its_error(struct pg_pool *pool, const struct pg_avoid_client *client,
                          struct pg_error *error)
{
    struct pollfd channel = {.fd = client->worker.channel, .events = POLLIN};
    pg_pairs message;
    if (poll(&channel, 1, 0) <= 0)
        return true;
    if (!pg_channel_receive(pool, channel.fd, &message, pg_deadline_in(MESSAGE_TIMEOUT_MS), error))
        return false;
    const char *text = pg_pairs_get(message, PG_AVOID_SAY_ERROR);
    if (text)
        client->log(PG_LOG_ERROR, pg_concat(pool, "AvoidNodes: ", pg_printable(pool, text)));
    return true;
}

void pg_avoid_client_tick(struct pg_pool *pool, struct pg_avoid_client *client,
                          const char *state_dir, time_t control_since)
{
    const char *folder = pg_path_join(pool, state_dir, PG_AVOID_FOLDER);
    if (control_since != client->control_since) {
        pg_avoid_client_stop(client);
        client->is_needed = control_since && pg_file_list_folder(pool, folder, "").count;
        client->control_since = control_since;
        client->start_at = 0;
    }
    pg_pairs users = take_users(pool, client);
    client->is_needed |= control_since && users.count;
    if (!client->is_needed || (!client->worker.running && pg_deadline_left_ms(client->start_at)))
        return;

    struct pg_error error;
    if ((client->worker.running || start(pool, client, folder, &error)) &&
        log_its_error(pool, client, &error) && (!users.count || say(pool, client, users, &error)))
        return;
    client->log(PG_LOG_ERROR,
                pg_format(pool,
                          "AvoidNodes: " PG_AVOID_PROGRAM " failed, and will be started again: %s",
                          error.message));
    pg_avoid_client_stop(client);
}

void pg_avoid_client_stop(struct pg_avoid_client *client)
{
    pg_worker_stop_patiently(&client->worker);
}
