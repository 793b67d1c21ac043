/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "spank/launch_client.h"

#include "checks/engine_run.h"
#include "slurm/daemon.h"
#include "spank/workers/protocol.h"

/* The worker keeps the deadline itself, and gets this long after it to say what it found. */
#define GRACE_MS 500
#define REMEMBER_TIMEOUT_MS (2 * PG_SECOND)

static bool begin(struct pg_launch_client *client, const struct pg_step *step, pg_pairs opening)
{
    struct pg_pool *pool = client->pool;
    pg_pairs_add(pool, &opening, PG_SAY_CONFIG, step->config_path);
    pg_pairs_add_number(pool, &opening, PG_SAY_SLURM_USER, step->trust.slurm_user);
    return pg_worker_spawn(pool, &client->worker, PG_LAUNCH_PROGRAM, &client->error) &&
           pg_channel_send(pool, client->worker.channel, opening, client->deadline, &client->error);
}

struct pg_launch_client pg_launch_client_open(struct pg_pool *pool, const struct pg_step *step)
{
    struct pg_launch_client client = {pool, .rpc = {.pool = pool},
                                      .timeout = PG_DEFAULT_LAUNCH_TIMEOUT_MS,
                                      .deadline = pg_deadline_in(PG_DEFAULT_LAUNCH_TIMEOUT_MS)};
    pg_rpc_ask_early(&client.rpc, step->job.job_id);
    pg_pairs hello;
    if (begin(&client, step, (pg_pairs){0}) &&
        pg_channel_receive(pool, client.worker.channel, &hello, client.deadline, &client.error)) {
        client.timeout = pg_pairs_get_number(hello, PG_SAY_TIMEOUT, client.timeout);
        client.deadline = pg_deadline_in(client.timeout);
    } else {
        pg_worker_stop(&client.worker);
    }
    return client;
}

pg_deadline pg_launch_client_rpc_deadline(const struct pg_launch_client *client)
{
    return pg_deadline_in(client->timeout / 4);
}

static void tell_if_queued(struct pg_launch_client *client, uint32_t job_id)
{
    struct pg_pool *pool = client->pool;
    pg_deadline deadline =
        pg_deadline_sooner(pg_launch_client_rpc_deadline(client), client->deadline);
    pg_pairs record;
    pg_pairs answer = {0};
    struct pg_error error;
    pg_pairs_add_number(pool, &answer, PG_ASK_IS_QUEUED,
                        !pg_rpc_load(&client->rpc, job_id, deadline, &record, &error) ||
                            pg_pairs_get_number(record, PG_JOB_IS_QUEUED, 0));
    pg_channel_send(pool, client->worker.channel, answer, client->deadline, &error);
}

static bool serve(struct pg_launch_client *client, pg_deadline end, pg_pairs *message)
{
    while (pg_channel_receive(client->pool, client->worker.channel, message, end, &client->error)) {
        const char *line = pg_pairs_get(*message, PG_SAY_LOG);
        uint32_t job_id = (uint32_t)pg_pairs_get_number(*message, PG_ASK_IS_QUEUED, 0);
        if (pg_pairs_get(*message, PG_SAY_VERDICT))
            return true;
        if (line)
            pg_daemon_log(PG_LOG_INFO, line); /* an error would go to the job's stderr too */
        else if (job_id)
            tell_if_queued(client, job_id);
        else
            client->terms = *message;
    }
    return false;
}

bool pg_launch_client_consult(struct pg_launch_client *client, pg_pairs launch, pg_pairs *verdict)
{
    pg_millis left = pg_deadline_left_ms(client->deadline);
    pg_deadline end = pg_deadline_in(left + GRACE_MS);
    pg_pairs_add_number(client->pool, &launch, PG_SAY_TIME_LEFT, left);
    return client->worker.running &&
           pg_channel_send(client->pool, client->worker.channel, launch, end, &client->error) &&
           serve(client, end, verdict);
}

void pg_launch_client_close(struct pg_launch_client *client)
{
    pg_rpc_close(&client->rpc);
    pg_worker_stop(&client->worker);
}

void pg_launch_client_remember(struct pg_pool *pool, const struct pg_step *step)
{
    struct pg_launch_client client = {pool, .deadline = pg_deadline_in(REMEMBER_TIMEOUT_MS)};
    pg_pairs message = {0};
    pg_pairs_add(pool, &message, PG_SAY_REMEMBER, "");
    if (begin(&client, step, message))
        serve(&client, client.deadline, &message);
    else
        pg_daemon_log(PG_LOG_ERROR, client.error.message);
    pg_launch_client_close(&client);
}
